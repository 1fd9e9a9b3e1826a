"""The sizes at which vkarray changes its method.

Any values give right results, so tests shrink them to reach every path with small arrays. They are read while work is
planned, never while a kernel is generated; `caches.clear()` makes a change take effect.
"""

# Recording and planning.
PENDING_WEIGHT = 192  # About this many light operations may wait, and at most three times as many.
PLANS_PER_TEMPLATE = 4  # For one structure. Making a template takes about as long as making so many plans,
CALLS_PER_TEMPLATE = 16  # or as working out so many calls.
LONG_REDUCTION = 1 << 24  # Elements that keep a fast device busy for longer than an evaluation takes.
LARGE_RESULT = 1 << 21  # Elements from a product, sort, scan or FFT. Only a few such results are left pending.
WORTH_A_DISPATCH = 1 << 16  # Elements.
WORTH_INLINING = 1 << 20  # Elements that repay compiling a scan or FFT with a prologue, or a product with an epilogue.
KERNEL_LENGTH = 8000  # SPIR-V instructions, which lavapipe compiles in about a second.

# Fused maps and reductions.
VECTORISED = 4096  # Below this many iterations a kernel is not worth specialising for vector accesses.
WORTH_BATCHING = 1 << 18  # Steps of a reduction, from which a thread starts several loads at once.
WORTH_REPEATING = 1 << 22  # Iterations of a map, from which a thread takes several steps.
BUSY_THREADS = 1 << 18  # As many as keep a large GPU busy,
BUSY_SOFTWARE_THREADS = 1 << 11  # and a driver that runs on the CPU.
LONGEST_ROUNDED_RUN = 256  # Steps of one thread. This bounds the rounding error of its sum.
LONGEST_EXACT_RUN = 1024
LONGEST_RESIDENT_RUN = 8  # Steps whose values a thread keeps in registers while its row is folded.

# Indices and submissions.
NARROW_INDICES = 1 << 31  # Half the range of 32 bits, so that stepping past the end of an array cannot wrap.
SUBMISSION_SECONDS = 0.1  # What a part of a long dispatch should take. Windows resets a GPU after two seconds.
UNTRIED_SUBMISSION = 1 << 30  # Bytes, or their worth in arithmetic: 40 ms for a weak integrated GPU.
LONGEST_DISPATCH = 64 << 30  # However fast a kernel has been, since its next data may be slower.

# Scans, and products of elements.
BUSY_GROUPS = 512  # About as many workgroups as keep a large GPU busy.
TILES_PER_PART = 4
TILES_PER_ROW = 64  # Longer rows are cut even if there are plenty of them.
SHORTEST_WALK = 64  # Elements of a column that one thread scans.
SCAN_FAN = 32  # The totals of this many parts of a rounded sum are added up by one thread.
SEQUENTIAL_PRODUCT = 1024  # Up to this many floating-point factors are multiplied by one thread, in NumPy's order.

# Sorts, counts and scatters.
RADIX_PARTS = 2048  # Enough to share the work evenly, and few enough that adding up their counts is a small part of it.
SOFTWARE_RADIX_PARTS = 32
LONGEST_RADIX_PART = 256  # In tiles. Bounds a thread's iterations, and keeps a bundle's counts within 32 bits.
SHORTEST_SELECTED = 2048  # A quantile of a shorter row comes from a sort, which then takes one dispatch.
COUNTING_TURNS = 4096  # Bounds the iterations of one thread.
SHORTEST_NARROWED = 1024  # A shorter row is sorted even if only a few of its places are read.
LONGEST_SELECTED_ALONE = 1 << 15  # Of the rows whose places one workgroup selects. Their columns must fit 16 bits.
WORTH_A_TRIAL = 1 << 22  # Elements of float64, from which a sort first tries to do without their low bytes.
WORTH_A_TABLE = 1 << 14  # Elements for which `unique` and `isin` find out whether integers have a small range.
SELECTING_TURNS = 512  # Each key may loop over the ranks, and lavapipe stops a thread at 65,535 iterations.
COMPARED_ROWS = 256  # Up to this many rows of a scatter find their repeats by comparing, in the same dispatch.
RANKED_ROWS = 1 << 31  # Rows of a scatter that 32-bit atomics can rank at once.
MOST_WINDOWS = 6  # Reading the terms once for each of so many windows of private cells beats atomics in memory.
BUCKETED_TERMS = 1 << 21  # From so many, the terms of a scatter are first dealt into buckets,
CACHED_BYTES = 24 << 20  # unless each takes one atomic in cells of no more bytes than a large GPU's cache holds.
PLACES_PER_ROW = 4  # A scatter into no more places than this for each of its rows passes over all of them,
FEW_PLACES = 1 << 21  # and so does a `ufunc.at` into this many elements, which takes less time than a sort.
MANY_NEEDLES = 1 << 16  # They repay copying a short table to shared memory, in each workgroup of a search.

# Matrix products and convolutions.
FEW_RESULTS = 64  # In one matrix: too few to fill even the smallest tile.
MANY_RESULTS = 1 << 22  # Enough to repay a dispatch that rearranges an operand.
SMALL_PRODUCT = 1 << 18  # Products of fewer terms share one kernel, whatever their strides.
LONGEST_INNER_PART = 16384  # Bounds the rounding error of one sum, and the iterations of one thread.
SHORTEST_INNER_PART = 256  # A shorter one does not repay the pass that adds the parts.
SHORTEST_COOPERATIVE_PART = 1024
MIRRORED_SIDE = 256  # From so many rows and columns, a matrix times its transpose computes half its tiles.
BUSY_TILES = 264  # Two for each processor of an H100.
WALKED_COLUMNS = 8  # From so many, the threads of a sparse product lie along the columns of its dense operand.
SHORT_SPARSE_ROW = 128  # Entries. If no row has more, a diagonal or a sparse product gives each row to one thread.
TILED_TAPS = 8  # A convolution has a kernel of its own from this many taps,
TILED_RESULTS = 512  # results,
TILED_TERMS = 1 << 20  # and products on.
SORTED_WINDOW = 128  # Words. A rank filter sorts a window of so many in registers, and bisects a larger one.

# Filters of signals.
SLIDING_TAPS = 48  # From so many, a finite filter repays copying its lines end to end, for the convolution's kernel.
TRANSFORMED_TERMS = 1 << 24  # Products, from which `signal.convolve` takes transforms, if each result has more
TRANSFORMED_TAPS = 512  # than this many in one dimension,
TRANSFORMED_WINDOW = 48  # or this many in several.
SHORTEST_BLOCK = 2048  # Of a long signal that is convolved block by block.
BUSY_CHUNKS = 1 << 16  # The threads among which a recursive filter shares its samples,
SHORTEST_CHUNK = 64  # if each then has at least so many.
LONGEST_RECURSION = 1 << 14  # Samples for one thread in one dispatch. Each takes it over two iterations.

# Transforms and factorisations.
SUMMED_LENGTH = 256  # Up to this length and
SUMMED_TERMS = 1 << 20  # this many terms, a transform is summed from its definition.
SUMMED_ROUGH_LENGTH = 64  # So is any up to this length with a large prime factor.
CONDENSED_BY_ONE_GROUP = 128  # Rows left, from which one workgroup ends a reduction to tridiagonal or bidiagonal form.
UNROLLED_STACK = 4096  # Each size of small matrix has an LU kernel of its own, which only a long stack repays.
LARGEST_UNBLOCKED = 2048  # Rows of a matrix that is factored panel by panel, and not in blocks of panels.
NARROW_SUBSTITUTION = 32  # Right-hand sides of triangular systems, up to which each has a workgroup.
WIDE_SUBSTITUTION = 4096  # Right-hand sides of a triangular system, from which each has just one thread.
TRIDIAGONAL_THREADS = 1 << 14  # With fewer right-hand sides in all, long tridiagonal systems are cut into pieces.
RESIDENT_PANEL = 64  # The most elements of a panel of LU or QR that a thread holds.
TALLEST_PANEL = 768  # Of those that one workgroup factors in memory, in QR. Taller ones are cut into slabs.
SHORTEST_SLAB = 128

# Eigenvalues of general matrices.
THREAD_PER_EIGENPROBLEM = 4096  # In a shorter stack, small matrices get a workgroup each, as larger ones always do.
EIGENPROBLEM_ITERATIONS = 1 << 18  # Of one thread's loops, in one dispatch.

# Other routines.
SMALL_JOIN = 1 << 16  # Elements, up to which a join of many arrays is still one kernel.
PAIRED_NORMALS = 1 << 20  # A draw of this many is a view of pairs, which are nearly twice as quick to store.
