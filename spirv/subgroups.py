"""Subgroups: threads that run in step, and exchange values without going through memory."""

from __future__ import annotations

from .kernel import Kernel
from .spec import BuiltIn, Capability, MemorySemantics, Op, Scope
from .types import BOOL, U32, Type, vector
from .values import Value


class Subgroup:
    """For a target whose `subgroup` is from 1 to 32. The whole subgroup must make each call alike."""

    def __init__(self, k: Kernel) -> None:
        self._k, self._scope = k, k.value(U32, int(Scope.Subgroup)).id
        k.module.capabilities.add(Capability.GroupNonUniform)
        self.index = k.builtin(BuiltIn.SubgroupId, U32)
        self.invocation = k.builtin(BuiltIn.SubgroupLocalInvocationId, U32)

    def ballot(self, condition: Value) -> Value:
        """A U32 with a bit for each invocation in which the condition holds."""
        return self._collective(Op.GroupNonUniformBallot, vector(U32, 4), self._k.value(BOOL, condition))[0]

    def shuffle(self, word: Value, invocation: Value | int) -> Value:
        """The U32 that another invocation has."""
        return self._collective(
            Op.GroupNonUniformShuffle, U32, self._k.value(U32, word), self._k.value(U32, invocation)
        )

    def barrier(self) -> None:
        """Wait for the subgroup and see its writes to shared memory."""
        semantics = self._k.value(U32, int(MemorySemantics.AcquireRelease | MemorySemantics.WorkgroupMemory))
        self._k.emit(Op.ControlBarrier, self._scope, self._scope, semantics.id)

    def _collective(self, op: Op, type: Type, *operands: Value) -> Value:
        k = self._k
        k.module.capabilities.add(Capability[op.name])
        return Value(k, type, k.result(op, k.module.type(type), self._scope, *(x.id for x in operands)))
