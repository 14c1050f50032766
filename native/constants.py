"""The native backend's tuning constants. docs/algorithm.md says where each one acts.

Those under SPEED and COST MODEL choose between ways to the same residual. Those under CONVERGENCE
are needed to reach it at all. After changing one, run tests/engine/test_work.py and
tests/random_problems.py.
"""

# CONVERGENCE: when to give up at one λ

PATIENCE = 500  # steps without a new least residual, after which rounding is taken to have won
MOST_FAILED_STEPS = 8  # in a row that do not move; by then every fallback has been tried
UNUSABLE = 1e-4  # of λ: a stall above this residual is no matter of rounding, and ends a path
MOST_STEPS = 20_000  # a backstop; hard problems take a few thousand
RUNAWAY = 150.0  # a root mean square of eta that shows a concave fit on its way to infinity
DIVERGENCE_PERIOD = 8  # steps between tests for that, each of which costs a deviance

# CONVERGENCE: safeguards against cycling. Each makes steps slower but surer.

STRICT_AFTER = 30  # steps at one λ, after which some line searches must not overshoot
STRICT_PERIOD = 4  # one search in this many
FREE_STEPS, FROZEN_STEPS = 50, 150  # a concave penalty's slopes follow the fit, then are frozen
BRIDGE_FROZEN_STEPS = 4  # the first steps at each λ are the long ones that could lose a group
TRAVELLING = 0.99  # a fit whose deviance falls to this share of its least is not circling
LAST_FREE_STEP = 250  # of a circling fit whose v follows it: free steps undo what frozen ones gain
DAMPING = 0.3  # of a frozen step there, since whole ones can swing for ever; later it is less
POOR_STEP = 0.05  # a step length that shows the quadratic model to be wrong
STOP_SHORT = 0.9  # of the way to a block's zero, if it cannot be pinned: it may only be turning
STIFF_BLOCK = 10.0  # a norm's curvature over the loss's, above which a block counts as small
SHRINKAGE_BISECTIONS = 50  # for the proximal point of a block with held coordinates: to rounding
STIFFEST_SHARE = 0.01  # blocks that are less stiff than this share of the stiffest wait their turn

# CONVERGENCE: the line search

MOST_TRIALS = 40  # every other trial bisects, so this narrows the bracket a millionfold or more
SECANT_TRIALS = 3  # before the first bisection
LONGEST_STEP = 8.0  # in lengths of the direction
LONGEST_SHIFT = 10.0  # of an eta in one step, beyond which curvature says nothing; or its own size
TRUSTED_SHIFT = 2.0  # of any eta, beyond which a small rising slope may hide a rise in the loss
BEFORE_KINK = 0.99  # of the way to the next zero, for a step that is longer than its direction
RISE_AT_KINK = 0.5  # of the first slope: a step that reaches its zeros is worth some overshoot
STRICT_RISE = 1e-6  # of the first slope: no more than rounding
MOST_GROWTH = 3.0  # of a trial over the last, until the minimum is bracketed
LEAST_SECANT = 1e-3  # the least share of a bracket, or of the first slope, that a secant trusts
RETREAT = 0.1  # the share of a bracket to try when its far end has overflowed
UNDERSHOOT = 0.1  # of the precision: where a search that must not overshoot aims

# CONVERGENCE: rounding

TINY = 1e-300  # keeps a divisor from zero
SMALL = 1e-100  # the same, where the quotient is then multiplied or squared
SMALL_SINGLE = 1e-30  # the same in single precision
PRIMAL_JITTER = 1e-9  # of the loss's curvature, added so that dependent columns can be factored
DUAL_JITTER = 1e-6  # the same for the dual form, which divides by it and so needs more
STIFFNESS_JITTER = 1e-13  # of a norm's curvature, which cancels along the block's own direction
LEAST_CURVATURE = 1e-3  # of the first slope: an L-BFGS pair that shows less is not stored
DEPENDENT_PIN = 1e-14  # a constraint with less of its length left follows from the earlier ones
AT_LIMIT = 1e-15  # of a step and of the limit that it aims at: how far rounding lets it miss
COSINE_ROUNDING = 1e-7  # of a cosine in single precision; the screening bound allows for it
DEPENDENT_ANCHOR = 1e-4  # an anchor this near the span of newer ones would magnify that rounding
RISK_HEADROOM = 300.0  # Cox's risks are rescaled past e to this, well before a sum could overflow
LARGEST_LOG = 700.0  # its exponential is still an ordinary double
NORMAL_TAIL = 35.0  # the normal tail beyond this nears underflow, and a short fraction is exact
RISK_BLOCK = 8  # times of death to a block of setup/risk_sums.py; it affects only the speed
TOLERANCE_SHARE = 0.9  # of tol to aim for, so that a check with other rounding agrees
LEAST_TOLERANCE = 1e-15  # of the steepest gradient, which is itself no more exact
ROUNDING_SHARE = 0.1  # of the tolerance: coefficients that round by more are measured anew
GRAM_RANK_CUTOFF = 1e-15  # pivots of a unit Gram matrix below this are rounding

# CONVERGENCE: routes that solve a sequence of problems at each λ

MOST_REWEIGHTINGS = 5000  # a backstop: near a fold of the path, the weights creep
ROUGH_REWEIGHTING = 10  # tolerances that a round before the last may leave
SETTLED_WEIGHTS = 1000  # once no weight changes by this many times tol, Newton steps take over
LEAST_SETTLED, MOST_SETTLED = 1e-3, 0.1  # the relative changes between which that is kept
CUBIC_STEPS = 8  # Newton's method needs no more from within a factor of two of the root
EQUAL_SLOPES = 1e-12  # groups whose slopes differ by less share a column
MOST_MULTIPLIER_ROUNDS = 300  # a backstop; a round usually gains a digit
INNER_SHARE = 0.1  # of the multipliers' last change: how exactly the next round is solved
NEARLY_FEASIBLE = 3  # tolerances of change in the multipliers, below which exact zeros are tried
SLOW_ROUND = 0.3  # a change that shrinks by less than this factor calls for a stiffer term
STIFFENING = 3  # by this factor
# Over the columns' mean square. Along a chain of overlapping groups the true norms can shrink a
# hundredfold at each link, and a norm is resolved only down to its slope over the stiffness.
MOST_STIFFNESS = 1e30
ZERO_CUTOFFS = (1e4, 1e2, 1.0, 1e-2, 0.0)  # times tolerance / stiffness: norms tried as zero

# SPEED: the descent

NEWTON_PRECISION = 0.1  # of the first slope, at which a line search ends
SMALL_BLOCK_PRECISION = 0.2  # looser, since Newton steps follow
EXTRAPOLATION_PRECISION = 0.5  # looser still, since it is only a warm start
LOOK_AFTER = 0.1  # of the last residual: a convex fit looks at the idle set once this near
WORTH_ENTERING = 0.1  # of the active residual: smaller violations wait
LEAST_ENTRANTS, ENTRANT_DIVISOR = 4, 4  # 4 + size / 4 enter at once, so the set grows geometrically
CONCAVE_ENTRANT_DIVISOR = 32  # 1 + size / 32: those that enter together can settle on a saddle
WEAKEST_ENTRANT = 0.02  # of the worst violation; weaker ones mostly leave again
THRESHOLD_GROWTH = 1.5  # of the entry threshold, while too many pass it
NEARLY_WORST = 0.999  # of the worst violation, at which the threshold stops rising
LBFGS_PAIRS = 8  # the usual range is 3 to 20
MOST_PINS = 32  # each pin costs one solve, and saves one step
DUAL_PINS = 2  # a dual solve costs as much as a step
LEAST_SCALE, MOST_SCALE = 1e-4, 10.0  # by which step lengths may correct the diagonal form
STEP_MEMORY = 4  # λ values over which the usual count of steps is averaged

# SPEED: the preconditioner

LARGEST_FACTOR = 2048  # rows; 17 MB, beyond which a solve no longer runs from cache
LARGEST_CLASS_FACTOR = 4096  # the same where a factor of each class has proved slow; 67 MB
BATCH = 16  # coordinates that join a factor together, sharing one read of the columns
GOOD_PROGRESS = 0.03  # what a step with a fresh factor leaves of the residual, at most
FACTOR_STEP_COST = 2  # a step with a factor, in steps without
CLASS_STEP_COST = 0.3  # what is charged with a factor of each class, which is slow even when new
POOR_STEP_COST = 5  # steps that a poor one is charged as
DUAL_HANDICAP = 2  # the dual form doubles a step's work, and is rebuilt more often
QUADRATIC_HANDICAP = 0.4  # but under pcLasso its solves, and so its many pins, are the cheaper
CREDIT_STEPS = 4  # a factor that costs fewer steps than this is built at once
PROOF_STEPS = 8  # steps per λ that the diagonal must need, where a factor may not pay
FACTOR_LIFE = 4  # λ values over which such a factor can earn its cost
TALL_FACTOR_LIFE = 20  # on tall data the rows' curvature hardly changes
RESPONSES_FACTOR_LIFE = 1  # with several responses, genes enter so often that it is redone each λ
STEPS_PER_USUAL = 3  # the steps so far at this λ count as a third of as many at every λ
FEW_ROWS = 100  # with no more rows, a factor always pays
TRACE_PERIOD = 8  # steps for which the diagonal form keeps its estimate of the curvature
MOST_FILLED_BY_ROW = 0.12  # of a sparse X's cells; with more, its Hessian is quicker by column
FARTHEST_SPARSE_CENTER = 10  # standard deviations; centring a Hessian afterwards loses its square
REBUILD_RATIO = 2  # an update that costs this many fresh starts is not made
REBUILD_DIVISOR = 3  # if a third of a factor's coordinates leave, starting afresh is quicker

# SPEED: screening, the grid and memory

ANCHORS = 4  # full passes that the bound keeps; each costs a read of p singles per λ
ANCHORS_PER_CLASS, MOST_ANCHOR_CLASSES = 3, 8  # more for each further multinomial class
COARSE_CELLS = 3e5, 1e8  # of an X that gets a coarse copy: past the second cache, and up to 200 MB
COARSE_AFTER = 2  # passes over X itself, which cost about as much as making that copy
COARSE_RANGE = 8.0  # standard deviations that it spans; so many times more, if a cell lies beyond
THRIFTY_GROWTH = 1.4  # of the working set's room while there is that copy; otherwise it doubles
TALL_FORESIGHT, WIDE_FORESIGHT = 2.0, 0.7  # grid steps ahead for which candidates are admitted
LEAST_MARGIN, MOST_MARGIN = 0.8, 0.99  # the shares of λ between which that is kept
WIDEST_STEP = 0.7  # of one λ over the last, beyond which fits in between pay for themselves
ROUGH_FIT = 0.02  # the residual, over λ, that such a fit needs
LOWEST_FILLED = 1e-5  # of λ_max; below it the fit hardly moves, and gaps are not filled
LONGEST_EXTRAPOLATION = 2.0  # in lengths of the last stretch of the path
MOST_DEGREE = 5  # of the polynomial that continues it: the most whose terms fit in a lane
EXTRAPOLATION_GAIN = 0.8  # of the last degree's error, which a further one must come below
TALL = 4  # rows per column, from which a fit is far from separation and a Gram matrix is small
GRAM_LEAST_ROWS, GRAM_MOST_COLUMNS = 500, 2000  # outside these it costs more than it saves
GRAM_CHUNK_CELLS = 1 << 15  # that are standardised at a time, so that they stay in the cache
LEAST_GRAM_CHUNK = 256  # rows of them, below which BLAS slows down
SPARSE_GRAM = 0.05  # the share of cells filled below which sparse products form it sooner
WIDE_RIDGE, WIDE_RIDGE_FROM = 2, 500  # columns per row, and in all, from which ZZ' pays
MOST_RIDGE_ROWS = 5000  # ZZ' then takes 200 MB
KRYLOV_FROM = 3e4  # cells of X, below which Python's part of each Lanczos step is too large
MOST_KRYLOV_STEPS = 200  # about as many products as the engine would take for the whole path
LEAST_KRYLOV_STEPS, KRYLOV_DIVISOR = 4, 4  # 4 + size / 4 are taken between two looks at the fits
FIRST_CAPACITY = 256  # coordinates; most paths on wide data need no more
ROW_STRETCH = 256  # rows that stay in the first cache while their loss is evaluated
BOUND_STRETCH = 512  # entries whose cosines stay in the first cache while each class reads them
TILE_ROWS = 2048  # rows of a batch of vectors that stay in cache together
WORTH_LANES = 3  # vectors, from which it pays to take them a lane at a time
SHARED_READ = 2.5  # products with one output that a column's product with a lane of them costs
MIXED_COLUMNS = 16  # columns that are read side by side there; more would outrun the prefetcher
CACHED_CELLS = 1 << 14  # of X, which stay in the second cache while each class reads them
MOMENT_ROWS = 8  # rows of X that are summed between two writes of the sums

# SPEED: threads

TEAM_FROM = 1e6  # cells of a dense X, from which the engine has loops that are worth sharing
SHARED_STRETCH = 64  # cells of a vector: the unit in which threads divide it

# SPEED: batches of λ values

ALONG_DEPTH, ACROSS_DEPTH = 1024, 32  # terms of a product summed in registers at a time
ROW_SECTIONS = 8  # of the rows, which threads can take apart; sums over them have a fixed order
PANEL = 64  # rows that join a batch's factor together
BATCHES_FROM = 1.2e6  # cells in the nonzero columns: about where the engine leaves the cache
ENGINE_STRETCH = 8  # λ values between two choices of method; a batch's worth if they are quick
WIDEST_BATCH = 0.15  # its last λ over the one before it, below which extrapolation says little
MOST_BATCH_COLUMNS = 8000  # nonzero ones; the metric then takes about 1 GB
MOST_FILLED = 0.8  # nonzero columns per row: nearer to singular, the engine's exact factor wins
MOST_FILLED_BY_GROUPS = 0.5  # the same under norms, where the working columns grow faster
FARTHEST_CENTER = 1e3  # in standard deviations; beyond it, centring after a product loses digits
SLOPE_SPAN = 2  # λ values back, through which a batch's first guess is extrapolated
BATCH_MARGIN, LOOK_MARGIN = 0.95, 0.9  # shares of λ at which a predicted or a seen gradient joins
BATCH_GROWTH = 1.0  # of the nonzero blocks: the most that may join on a prediction
DEAD_WEIGHT = 0.25  # the share of unwanted working columns at which they are dropped
STALE_WEIGHTS = 0.25  # the change in the rows' curvature at which a new Hessian saves its cost
LEAST_ROW_WEIGHT = 1e-3  # of the mean, since a sweep divides by it in single precision
STIFFNESS = 0.5  # of a column's curvature, times the share of the rows that the fit leaves free
LEAST_FREE = 0.05  # the least that this share is taken to be
NONZERO_STIFFNESS, ZERO_STIFFNESS = 0.25, 2.0  # factors for those that are expected to stay so
RELAXATION = 1.6  # of each splitting step; 1 is Douglas and Rachford's, and 2 may not converge
MODEL_PROGRESS = 0.1  # of the first move, after which a model gives way to the true gradient
FEWEST_MODEL_STEPS, MOST_MODEL_STEPS = 6, 20  # bounds on the limit, which otherwise is
MODEL_EFFORT = 4  # this many times the rows per column, since they set a gradient's cost
ANDERSON_MEMORY = 5  # the usual range is 3 to 10
ANDERSON_RIDGE = 1e-6  # of the diagonal: the last moves are nearly parallel, and summed as singles
FIRST_LOOK = 0.1  # of λ: the residual at which the columns outside are first looked at
STEERING_SHARE = 0.9  # of the tolerance to aim for in single precision, so that double agrees
ROUNDS_PER_LOOK = 12  # after which single precision may be what holds the residual up
LEAST_PROGRESS = 0.2  # what so many rounds may leave of the residual, or the engine takes over
MOST_LOOKS = 8  # in a batch, before the engine takes over

# SPEED: sweeps of coordinate descent over a batch

SWEEPS_FROM = 500  # rows and columns; with fewer of either, the engine's factor is small and quick
SWEEP_PANEL = 30  # entries that are read together: they stay in cache for the second read
SWEPT_ROWS = 800  # about so many to a section: shorter reads of a column are not fetched ahead
BLOCK_STEPS = 4  # proximal steps on a block at each visit; they need only its Gram matrix
LARGEST_SWEPT_BLOCK = 128  # entries, beyond which that matrix is no longer small
BATCH_BYTES, SMALL_MEMORY = 800, 1e8  # a batch's, by row and column; what it may always take
FIRST_SWEEPS = 20, 20  # in a batch, and more for each unit of a column's sum of r² with the others
GROUPED_SWEEPS = 10, 2.5  # the same under norms, which add curvature
CORRELATION_SAMPLE = 96  # columns from which that sum is estimated
SWEEP_GROWTH = 1.3  # of the last batch's count, for the next
NEAR_SINGULAR_SWEEPS = 10  # over 1 − √(nonzero columns per row): what a lasso takes at least
MOST_SWEEPS = 5000  # a backstop; a batch that is nearly singular takes hundreds
SWEEP_OVERRUN = 2  # times its rival's cost: a batch of sweeps that would take more is given up
FIRST_FORECAST = 0.15  # of those sweeps, after which their rate is trusted to tell
SWEEP_PATIENCE = 50  # sweeps without a new least residual, after which they start afresh
SINGLE_REACH = 1e-5  # of the first residual: as far as single precision goes between two looks

# SPEED: the homotopy

HOMOTOPY_FROM = 0.03  # the share of the columns that are nonzero: a smaller model may stay small
SQUARE_FROM = 200  # columns of a nearly square X, from which it is quicker than the engine
DEEP_PATH = 3e-3  # its last λ over its first, below which that holds
HOMOTOPY_WIDTH = 1.25  # columns per row, beyond which most of its matrix is never needed
MOST_HOMOTOPY_COLUMNS = 5000  # that matrix then takes 200 MB
PIVOT_BLOCK = 96  # pivots that are applied to it together, as one matrix product
PIVOTS_PER_COLUMN = 6  # a backstop, since ties can make it cycle; paths take one or two
DEPENDENT_COLUMN = 1e-10  # of its squared length: with less left to explain, a column stays out

# SPEED: the blockwise method for pcLasso

BLOCKWISE_FROM = 6  # nonzero columns per row, from which it is quicker than the engine
# Per row, in all groups. With fewer, the model stays small; with more, most blocks stay empty.
BLOCKWISE_COMPONENTS = 8, 50
MOST_BLOCKWISE_ROWS = 600  # times the classes; beyond that, its factor takes all that it saves
BLOCKWISE_AT_ONCE = 100  # rows, up to which starting with the engine costs more than it saves
LEAST_BLOCK_RANK = 0.5  # per row, in the mean; narrower blocks cost mostly overhead
PROXIMAL_SHARE = 0.003  # of the other components' curvature, which the first is given
OVERSHOOT, UNDERSHOOT_LEFT = 0.5, 0.7  # of the first slope: a search ends between − and + these
LEAST_BRACKET_SHARE = 0.3  # by which a trial narrows the bracket, since the slope has sharp bends
MOST_BLOCK_TRIALS = 12  # in one search
MOST_BLOCK_STEPS = 100  # at one λ, before the engine takes over; most take two or three
BLOCK_SLACK = 1e-3  # of the tolerance: zeros so near to optimal stay. More would make fits jump.
LOGGED_CELLS = 1 << 16  # that are logged between two returns to Python

# COST MODEL, in nanoseconds. Only the ratios matter. ``python -m benchmarks.cost_model`` measures
# the first three; docs/algorithm.md has the method. The rest count overheads in the same unit.

DENSE_CELL = 0.06  # one multiply-add with a dense column in cache
SPARSE_CELL = 0.6  # one with a stored value of a sparse column
FACTOR_CELL = 0.04  # one within a factor
COARSE_CELL = 0.025  # one with the coarse copy, beside a dense column that is not in cache
COLUMN_OVERHEAD = 2  # of a product with one column
STEP_OVERHEAD = 1000  # of a step
STEP_ELEMENT = 12  # for each row and each active coordinate in a step
UNCACHED = 2.5e5  # products that take this long come from main memory,
UNCACHED_SLOWDOWN = 3  # which is this much slower
PRIMAL_ROW, DUAL_VECTOR = 100, 50  # overheads of bringing one coordinate into each form
FACTOR_ELEMENT, WHITEN_ELEMENT = 3, 2  # for each element of a factor, and of a whitened vector
UPDATE_ROW, UPDATE_CELL = 15, 0.2  # for each row and cell of a factor, in a rank-one update
PRIMAL_ELEMENT = 3  # for each element of a column that is copied and weighted for the primal form
ROW_VISIT = 20  # to a row of a sparse X, whose length the processor cannot guess
TILE_ELEMENT = 2  # for each element of a vector that is laid out in lanes for a sparse X
GROUP_FACTOR_VECTORS = 3  # dual vectors that a coordinate under pcLasso costs as much as
WATCH_PRODUCTS, WATCH_OVERHEAD = 6, 30  # an idle coordinate's cost at each λ
COPY_BY_COLUMN, COPY_BY_ROW = 2, 20  # products that copying a column out of X costs as much as
COPIED_CELL = 2  # of a column that is copied out of X
LANE_CELL, SPARSE_LANE_CELL = 0.45, 1.7  # a multiply-add in every lane of a batch
LANE_ELEMENT = 80  # for each row and each entry in a sweep
LANE_CHANGE = 10  # for each row whose change in the gradient has a closed form
LANE_LOSS = 450  # for each row in a sweep, if it has none
BATCH_OVERHEAD = 2e6  # whatever its size
LOOK_SWEEPS, STARTING_SWEEPS = 3, 5  # its further cost, in sweeps over X and its working columns
WORKING_SHARE = 1.7  # a batch's working entries, over those that are nonzero, if they are steady
FEW_STEPS, MANY_STEPS = 5, 20  # of the engine at each λ: few under ridge or with a primal factor
WORK_SLOWDOWN = 2  # the engine's time over the work that it counts, in a large fit
SMALL_MODEL = 50  # entries that are added to a model's size, since a tiny one grows in jumps
FACTOR_UPKEEP = 2.5  # for each cell of the engine's factor at each λ: solves, updates and rebuilds
SPLITTING_STEPS, SPLITTING_ROUNDS = 110, 3  # solves and gradients in a batch
PAUSE_AFTER = 2e8  # work between returns to Python, which can then answer Ctrl-C
