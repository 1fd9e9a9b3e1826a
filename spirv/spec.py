"""The numbers that SPIR-V, its extensions and GLSL.std.450 give to the instructions and operands in use."""

from enum import IntEnum

MAGIC = 0x07230203
VERSION = 0x00010500
VERSION_1_6 = 0x00010600


class Op(IntEnum):
    Extension = 10
    ExtInstImport = 11
    ExtInst = 12
    MemoryModel = 14
    EntryPoint = 15
    ExecutionMode = 16
    Capability = 17
    TypeVoid = 19
    TypeBool = 20
    TypeInt = 21
    TypeFloat = 22
    TypeVector = 23
    TypeImage = 25
    TypeArray = 28
    TypeStruct = 30
    TypePointer = 32
    TypeFunction = 33
    ConstantTrue = 41
    ConstantFalse = 42
    Constant = 43
    ConstantComposite = 44
    Function = 54
    FunctionParameter = 55
    FunctionEnd = 56
    FunctionCall = 57
    Variable = 59
    Load = 61
    Store = 62
    AccessChain = 65
    Decorate = 71
    MemberDecorate = 72
    VectorExtractDynamic = 77
    CompositeConstruct = 80
    CompositeExtract = 81
    ImageRead = 98
    ImageWrite = 99
    ConvertFToU = 109
    ConvertFToS = 110
    ConvertSToF = 111
    ConvertUToF = 112
    UConvert = 113
    SConvert = 114
    FConvert = 115
    ConvertUToPtr = 120
    Bitcast = 124
    SNegate = 126
    FNegate = 127
    IAdd = 128
    FAdd = 129
    ISub = 130
    FSub = 131
    IMul = 132
    FMul = 133
    UDiv = 134
    FDiv = 136
    UMod = 137
    IsNan = 156
    IsInf = 157
    LogicalEqual = 164
    LogicalNotEqual = 165
    LogicalOr = 166
    LogicalAnd = 167
    LogicalNot = 168
    Select = 169
    IEqual = 170
    INotEqual = 171
    UGreaterThan = 172
    SGreaterThan = 173
    UGreaterThanEqual = 174
    SGreaterThanEqual = 175
    ULessThan = 176
    SLessThan = 177
    ULessThanEqual = 178
    SLessThanEqual = 179
    FOrdEqual = 180
    FUnordNotEqual = 183
    FOrdLessThan = 184
    FOrdGreaterThan = 186
    FOrdLessThanEqual = 188
    FOrdGreaterThanEqual = 190
    ShiftRightLogical = 194
    ShiftRightArithmetic = 195
    ShiftLeftLogical = 196
    BitwiseOr = 197
    BitwiseXor = 198
    BitwiseAnd = 199
    Not = 200
    BitCount = 205
    ControlBarrier = 224
    AtomicExchange = 229
    AtomicIAdd = 234
    AtomicUMin = 237
    AtomicUMax = 239
    AtomicOr = 241
    AtomicXor = 242
    LoopMerge = 246
    SelectionMerge = 247
    Label = 248
    Branch = 249
    BranchConditional = 250
    Return = 253
    ReturnValue = 254
    GroupNonUniformBallot = 339
    GroupNonUniformShuffle = 345
    TypeCooperativeMatrixKHR = 4456
    CooperativeMatrixLoadKHR = 4457
    CooperativeMatrixStoreKHR = 4458
    CooperativeMatrixMulAddKHR = 4459


class Glsl(IntEnum):
    RoundEven = 2
    Trunc = 3
    FAbs = 4
    SAbs = 5
    Floor = 8
    Ceil = 9
    Exp2 = 29
    Log2 = 30
    Sqrt = 31
    InverseSqrt = 32
    FMin = 37
    UMin = 38
    SMin = 39
    FMax = 40
    UMax = 41
    SMax = 42
    Fma = 50
    FindUMsb = 75


class Capability(IntEnum):
    Shader = 1
    Float16 = 9
    Float64 = 10
    Int64 = 11
    GroupNonUniform = 61
    GroupNonUniformBallot = 64
    GroupNonUniformShuffle = 65
    StorageBuffer16BitAccess = 4433
    StorageBuffer8BitAccess = 4448
    DenormPreserve = 4464
    SignedZeroInfNanPreserve = 4466
    RoundingModeRTE = 4467
    VulkanMemoryModel = 5345
    PhysicalStorageBufferAddresses = 5347
    CooperativeMatrixKHR = 6022


class AddressingModel(IntEnum):
    PhysicalStorageBuffer64 = 5348


class MemoryModel(IntEnum):
    GLSL450 = 1
    Vulkan = 3


class ExecutionModel(IntEnum):
    GLCompute = 5


class ExecutionMode(IntEnum):
    LocalSize = 17
    DenormPreserve = 4459
    SignedZeroInfNanPreserve = 4461
    RoundingModeRTE = 4462


class StorageClass(IntEnum):
    UniformConstant = 0
    Input = 1
    Workgroup = 4
    Private = 6
    Function = 7
    PushConstant = 9
    PhysicalStorageBuffer = 5349


class Decoration(IntEnum):
    Block = 2
    BuiltIn = 11
    Coherent = 23
    NonWritable = 24
    Binding = 33
    DescriptorSet = 34
    Offset = 35
    NoContraction = 42


class BuiltIn(IntEnum):
    NumWorkgroups = 24
    WorkgroupId = 26
    LocalInvocationIndex = 29
    SubgroupId = 40
    SubgroupLocalInvocationId = 41


class ImageFormat(IntEnum):
    Rgba32ui = 30
    Rgba16ui = 31
    Rgba8ui = 32


class FunctionControl(IntEnum):
    DontInline = 2


class LoopControl(IntEnum):
    PartialCount = 0x100


class Scope(IntEnum):
    Device = 1
    Workgroup = 2
    Subgroup = 3


class MemorySemantics(IntEnum):
    AcquireRelease = 8
    UniformMemory = 64
    WorkgroupMemory = 256


class MemoryAccess(IntEnum):
    Aligned = 2
    MakePointerAvailable = 8
    MakePointerVisible = 16
    NonPrivatePointer = 32


class MatrixUse(IntEnum):
    A = 0
    B = 1
    Accumulator = 2
