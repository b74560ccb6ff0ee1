"""The tuned constants of the main job. They are the same for every table.

Few follow from theory: most were chosen by cross-validation (docs/benchmarks.md), so a reason says what a value
trades off. A *surprise* is -log of a chance, in nats. Kernels take these as arguments: see `miner.kernels.kernel`.
"""

TINY_TABLE = 30  # With fewer rows hardly anything can beat chance, so the table is described as it is.

# Columns
FEWEST_IDS = 6  # With fewer values, their being distinct is no sign of anything.
MANY_IDS = 50  # From so many values, a few repeats no longer excuse a column.
UNIQUE_NUMBERS, UNIQUE_TEXT, UNIQUE_MANY = 0.99, 0.9, 0.5  # The share of distinct values that makes an id.
COPIED_IDS, FEW_COPIES = 20, 10  # Fewer names than this, or names that recur more often, are likelier a category.
MOST_COPIES = 100  # Nobody appends a table more often than this by mistake, so such repeats are real rows.
PROBED_IDS, PROBED_COLUMNS = 200, 30  # Enough to see whether the rows of one id ever differ.
FEWEST_MEASURED, MANY_LABELS = 5, 20  # A target of fewer values holds labels, and one of more than many is a number.

# Samples
WHOLE_ROWS, WHOLE_CELLS = 1_000_000, 100_000_000  # A table within these is held whole, in under a gigabyte.
POOL_ROWS, POOL_CELLS = 500_000, 30_000_000  # A larger one's pool: twice the largest sample that is drawn from it.
POOL_CLASS_ROWS = 100  # So many rows of each class are pooled, so that none is missed by chance.
UNEVEN_BUCKETS = 1.5  # Distinct rows fill hash buckets with a variance equal to the mean. This much more means repeats.
REDUCT_ROWS, REDUCT_CLASS_ROWS = 16_000, 60  # Cuts and reducts hardly change on more rows than this, for each class.
RULE_ROWS, RULE_SHARE, MOST_RULE_ROWS = 50_000, 0.2, 250_000  # More rows sharpen thresholds, and slow every step.
RARE_SHARE = 4  # Each class gets at least its even share of a sample over this, so that rare ones can have rules.
FEW_REPEATS = 0.8  # With a greater share of its rows distinct, a table's repeats are too few to mislead.
COPY_CHANCE, COPY_PROBE = 1e-6, 2000  # Equal rows are copies if, judged on so many rows, they are this unlikely.

# Estimates and notices
FOLDS = 5  # Fewer mine on too little of the table, and each more costs a fit.
TESTED_ROWS = 10_000  # So many unseen rows put the estimate within a point of the truth.
TESTED_EVENTS = 500  # And so many rows of a rare class put its recall within four points.
ESTIMATE_ROWS = 500_000  # The most that the folds share out, as more would change no rule.
GIVE_AWAY = 0.1  # A column that alone leaves only this share of the errors is named as a possible leak.
LEAK_ACCURACY, LEAK_LIFT, LEAK_ROWS = 0.95, 4, 20  # Honest columns seldom make a rare class so certain, so often.
UNLIKE_ERRORS = 2  # By chance, folds may beat the rules on their own rows by so many standard errors.
FEW_SHUFFLED, MOST_SHUFFLED = 2000, 20_000  # Rows that a column's loss is counted on. Fewer are shuffled several times.
SHUFFLED_CELLS, LEAST_SHUFFLED = 4_000_000, 500  # Many columns get fewer rows, which keeps the losses cheap.
CELL_CONDITIONS = 10  # So many conditions cost a row as much time as one more column does.
BETA_SLACK = 0.03  # Rules may miss their beta on unseen rows by this much, which is chance, before a notice says so.

# Cuts
GRID_CELLS = 256  # Cells in rank space, a power of two. More place a cut more finely, and smooth more slowly.
SCREENED_COLUMNS, SCREEN_CELLS = 300, 32  # So many columns of few rows are first cut on a grid this coarse, for speed.
SCREEN_SHARE = 0.4  # One is cut again on the fine grid if a cut has this share of the surprise that parts granules.
PROBE_ROWS = 2048  # Only so many values are sorted to lay the grid: eight for each cell.
PROBE_CLASS_ROWS = 4  # However many classes there are, each has a say in the grid.
PROBE_REPEATS = 4  # If probed rows repeat more often than this, they show too few values and are spread out.
BANDWIDTH = 2.5  # Silverman's factor for the biweight kernel. Wider is steadier, and blurs narrow bands.
RARE_EMPHASIS = 0.5  # A class counts by its share to minus this power: 0 neglects rare ones, 1 follows their noise.
EVENNESS = 0.0125  # Halving the rows is worth this share of a perfect cut, so without signal cuts are quantiles.
SHARP_EDGE = 3  # The nats by which raw counts must beat a smoothed cut to move it, as smoothing shifts an edge.
MOST_CUTS = 31  # More give rules finer thresholds, but more to fit by chance and a slower search.
INSISTENT = 12.0  # The surprise that a cut beyond those needs, for patterns finer than the kernel, such as codes.
GRANULE_CUTS = 8  # Only so many cuts part granules, which must stay large enough to judge.
GRANULE_CUT_ODDS = 50  # The odds against chance that such a cut needs for each column, as some column is lucky.
CURVE_DETAIL = 150  # A drawn density's kernel is at least the axis over this, so that the curve has no spikes.

# Reducts
CHANCE_LEVEL = 0.1  # For all attributes together. Chernoff bounds are ten times too careful, so this is near 1%.
MANY_CLASSES_LEVEL = 0.25  # Among more than two classes the bounds are more careful still, so this is near 2%.
LEAST_TESTED = 4  # Fewer attributes are corrected for as if this many, or a narrow table's bar would be too low.
LAX_BAR, LAX_ROWS = 0.3, 2000  # The superreduct's surprise for each so many rows: small tables rule little out.
LAX_RARE = 3  # A row outside the largest class counts as so many there, as it would among even classes.
IDLE_SURPRISE, FEW_IDLE = 1, 40  # A column with less tells nothing alone. So many of those do the rules no harm.
IDLE_POWER = 4  # Beyond that, the odds that the superreduct asks for rise as this power of their number.
MOST_ATTRIBUTES = 63  # In the superreduct. More may sharpen a rule, and slow every step of the search.
MOST_PASSES = 24  # Bounds the time on wide tables where each pass takes only an attribute or two.
MOST_REDUCTS = 5  # Enough to show alternatives. Each costs a search, and a count on the whole table.
GAMMA_TOLERANCE = 0.01  # With a beta, a reduct may lose this share of gamma. The last few rows would take many columns.
PRECISION_TRIES = 7  # Searches for further ones. More give rules more columns, and each takes passes over all rows.
PRECISION_ORDERS = 6  # Orders in which one of them tries to build a reduct round a telling attribute.
CORE_CELLS = 50_000_000  # Subsets times rows that are tried to prove an attribute to be in their core.
LAZY_ROWS, LAZY_CANDIDATES = 3000, 4  # From so many rows, the last step's best few are scored first, for speed.
PAIR_CELLS = 2_000_000  # Pairs times rows in one screening. More find weaker pairs, and take longer.
PAIR_ROWS = 512  # Pairs are screened on at least so many rows, as fewer leave their 64 cells too thin.
PAIR_ATTRIBUTES = 251  # The most that are paired, so that a few rows of a wide table are screened quickly too.
PARITY_ATTRIBUTES = 12  # So few are tried all together. More would leave granules of one row.
PARITY_SURPRISE = 3  # The further surprise that this last try needs, as it is one more chance to be fooled.

# One rule
MEMBER_COST = 0.15  # A further value of a set, in comparisons. Lower gives longer sets, higher more rules.
FEW_VALUES = 12  # Among more values some always fit by chance, so that cost rises with the root of their number.
MEMBER_NATS = 4  # The evidence that a value must bring for each comparison of that rise.
PRIOR = 1.0  # Imagined rows that damp the evidence of a small cover, which is pure by luck.
MOST_STEPS = 30  # Ends a stage that would go on changing conditions for ever smaller gains.
GUARDS = (1.0, 1e6)  # Prices of a row short of the least accuracy: one that steers, then one that forbids.
STRENGTH_GUARD = 1e-9  # So low a price that only the least strength binds.
EXACT_RATE, EXACT_STEPS = 0.999, 20  # A rule that misses its limits is grown to be all but pure, then widened.
GROWTH_ENTRIES = 2000  # So many of a group are enough to grow a rule on. More are surer, and slower.
HEAVY_PARTS = 500  # An entry with one part in so many of all weight could mislead a sample, so all are counted.
LEAST_ATTRIBUTES = 3  # A random part of the attributes has at least so many, or they could hardly interact.
DISTINCT_ROWS, DISTINCT_SHARE = 8000, 0.997  # If so few of so many rows are alike, grouping would save nothing.

# The list: its loss
RULE_COST = 0.5  # In comparisons. It favours one longer rule over two short ones.
MAJOR_SHARE = 0.85  # A default class with this share of the largest reads as naturally as the largest.
MINOR_FACTOR, MINOR_COST = 1.1, 2  # A list with a smaller default counts longer: readers expect rules for exceptions.
BREVITY = 0.055  # Scales the price of a comparison. Higher gives shorter lists, lower more accurate ones.
BREVITY_ROWS_POWER = 0.35  # The price rises with the rows, or a large table would buy every small gain.
BREVITY_LENGTH_POWER = 0.75  # It falls as the list grows, since one more comparison burdens a long list less.
BREVITY_HEAD_START = 5  # Added to the length, so that the first rules are not priced out.
MOST_PRICE = 0.01  # As a share of the default's errors, so that a rare class keeps its rules.
LEAST_PRICE, CHANCE_PRICE = 0.4, 0.1  # What luck could buy: the first, or the second times the root of the errors.
SMOOTHED_PRICE = 0.08  # In place of those on smoothed labels, which leave little to luck.
TINY_PRICE = 0.01  # A tiny table is described, so its price only breaks ties.
OPENING_PRICE, SMOOTHED_OPENING_PRICE = 0.3, 0.1  # Low for the first cover: rules are easier to drop than to find.
OPENING_PER_ROW, OPENING_PER_ERROR = 5e-5, 0.002  # A large table opens at the lower of these, which bounds the time.
LEAST_ACCURACY = 0.501  # Read alone, a rule should be right more often than not.
SMOOTHED_ACCURACY = 0.75  # It should also reach this share of the vote's accuracy, where classes are clear.
OVERLAP_ACCURACY, OVERLAP_RELIEF = 0.55, 0.5  # Below the first, few rules pass; they need this share of the list's.
DODGED_ROWS = 4  # The dear rows that a comparison can be fitted to dodge by luck, where two classes overlap wholly.
LEAST_EXCESS = 1e-3  # A mistake that is cheaper than deferring keeps this share of its cost, so that no weight is 0.

# The list: its search
GROWTH_RATE = 0.95  # A rule is grown towards this purity before it is pruned. Higher chases single rows.
GROWTH_PRICE = 0.5  # Nats for a comparison in growth, for each row of the prior. Low, since pruning follows.
GROWTH_STEPS, REGROWTH_STEPS = 8, 14  # From no conditions, and from some, which need steps to be dropped too.
LOST_WEIGHT = -0.03  # Rows that are wrong anyway count a little, so that of equal rules the truer wins.
SPARE_WEIGHT = 0.01  # Rows that are right anyway count a little, so that the wider wins and takes over from patches.
START_ENTRIES, THINNING = 4000, 1.5  # Starts are compared on so many entries, if there are this many times as many.
NO_MAJORITY = 2 / 3  # Where the largest class errs on this share, no default is likely enough for a start of its own.
DEFAULT_TRIES = 3  # Classes tried as the default after covering all. Each try costs a pass over the list.
FEW_CLASSES = 4  # Among more, one rule changes little for other classes, so their offers are not renewed.
TRIES, LONG_LIST = 3, 50  # Tries to improve each rule. A longer list gets one and no merging, to save time.
RETRY_ATTRIBUTES, RETRY_DROP = 0.7, 0.5  # The shares that a random retry may use and drops, to leave a local optimum.
SHORTENING_PARTS = 4  # One in so many surplus rules is dropped at a time. One by one would be better, and slow.
CROWDED_VALUES, CROWDED_ROWS = 100, 2.01  # Among so many contested values, two rows are chance: round the threshold.

# Smoothing
SMOOTHED_ROWS, SMOOTHED_CLASSES = 8000, 50  # Beyond these, the labels are steady enough, or the vote too slow.
SMOOTHING_ROUNDS, SMOOTHING_RATE = 170, 0.6  # Fewer and larger steps than a vote of its own, for speed.
EXTRA_PER_ROW, MOST_EXTRA = 30, 16_000  # Drawn granules. More trace the vote's borders better, and slow the search.
REAL_SHARE = 0.55  # The weight that stays on real granules. Less trusts the vote more where there are no rows.
SMOOTHED_PRIOR = 0.5  # In place of PRIOR, as smoothed labels are seldom pure by luck.
KIN_STEP = 0.5  # A drawn granule moves by this share of the gap between two of its class, keeping their correlations.
JITTER = 0.14  # It also moves within this share of each attribute's bins, to fill the gaps between rows.
SWAP_ORDERED, SWAP_NOMINAL = 0.05, 0.2  # The chance of another row's value, which is all that moves a nominal one.

# The vote
VOTE_ROUNDS, VOTE_ROWS, VOTE_ROWS_POWER = 300, 1000, 0.2  # Rounds at so many rows. More rows bear more rules.
VOTE_CLASSES_POWER = 0.7  # Rounds rise more slowly than classes, since a rule for one also tells against the others.
MOST_ROUNDS = 6000  # Bounds the time and the rules where classes are very many.
VOTE_RATE = 0.45  # Shrinks each step. Lower predicts better, and needs more rounds.
VOTE_PRICE = 0.1  # Nats for a comparison. Low, since a vote is for accuracy and averages out weak conditions.
FIRST_RATE, VOTE_STEPS = 0.99, 6  # One step towards a purer cover starts a rule. More steps give deeper rules.
SEED_EVERY = 5  # One round in so many starts from a granule, which finds what no single condition shows.
DRAWN_SHARE = 0.6  # Of entries and of attributes in a round. Less makes rules differ more, and each one weaker.
RESIDUAL_FLOOR = 0.04  # Entries with less are drawn less often, which spares time on those that are well predicted.
HEAVY_ROWS = 8  # A heavier granule is always drawn, in part, as all or nothing would be too noisy.
DRAWN_DISCOUNT = 0.5  # Entries that chose a rule flatter it, so they lose this much of their say in its weight.
RIDGE = 1.5  # Added to the curvature, which shrinks the weights of small rules.
LEAST_STEP, LARGEST_STEP = 0.01, 1.5  # In log-odds. Less is under a point, and more overshoots on a pure cover.
SHARPENING_WEIGHT = 3.0  # Log-odds that a cut needs in all its rules. Lighter ones are many, and gain little by moving.
SHARPENING_NATS, SHARPENING_SLACK = 6, 1.0  # What a move must gain, to be no luck, and may give up for a round number.
BASE_PRIOR = 0.5  # Imagined rows of each class, so that an absent one has finite log-odds.

# Segments and scorecards: the smoothed rates
RATE_ROUNDS, RATE_STEP = 100, 0.25  # More and smaller steps hardly change the few rules that are fitted to them.
RATE_ENTRIES = 16_000  # The vote needs no more. A table that has more is fitted to its real labels in the end.
DEEPER_EVENTS = 600  # Each doubling of so many events lets the vote's rules have another condition.
CLEAN = 0.89  # If a quick list gets so much of each class right, a short one ranks about as well as segments.
RARE, RARE_CLEAN = (
    0.2,
    0.99,
)  # Under this share, the few rows that a list misses are much of the class, and need ranking.
PARTING_ENTRIES = 2000  # So many tell that to within a point or two.
PARTING_PRICE, PARTING_SHARE = (
    1.5,
    0.004,
)  # A comparison of that list must mend so many rows, and more in a large class.

# Segments and scorecards: the search
SEGMENT_PRICE, SCORECARD_PRICE = 0.003, 0.00125  # Nats for each event. Higher gives fewer rules, which rank less well.
PRICE_POWER = 0.28  # The price also rises a little with all that can be known, or a clear table would get long rules.
LEAST_NATS = 0.25  # Keeps the price from vanishing on a small table, whose smoothed rates are partly luck.
LEAST_SEGMENT, LEAST_SEGMENT_SHARE = 20, 0.1  # Nobody trusts the rate of fewer rows, unless the table is that small.
LEAST_VALUE = 15  # A category with fewer rows is not named.
RANKING_ENTRIES = 3500  # Enough to compare rules on rates that have no noise. A small table is made up to so many.
RANKING_ROUNDS, RANKING_TRIES, KEPT_OFFERS = 2, 2, 3  # More of any finds hardly better rules.
MOST_RANKING_RULES = 40  # Bounds the time. The price ends most searches before a third of this.
RANKING_PURITY, RANKING_STEPS, RANKING_GROWTH_PRICE = 0.9, 3, 2  # As for the list, but few steps: rules are short.
TOP_AIM = 3  # A new first segment aims at no more than so many times the rate of the old one.
SCORECARD_AIMS = (0.85, 1), (0.5, 0.8), (0.15, 1), (0.03, 2)  # Shares of rows, with weights in residual spreads.
SCORECARD_RIDGE = 0.5  # Shrinks the points of small rules.
CHANCE_NATS = 2  # A condition beats chance if it brings this much more than the log of the number of bins.
PLAIN_MARGIN = 2  # Segments are plain if every condition brings so many times that. Smooth risks have no such gap.
LUCKY_NATS = 2  # What each further condition of the smoothed segments may bring by luck.
LUCKY_SCORECARD_NATS = 3  # A scorecard's may bring more, as each has points of its own to fit.
ROUNDING_NATS = 3  # Thresholds within this of the best form its 90% interval, which is wider than a smooth one's.

# Segments and scorecards: rates and the border
TRUST = 50  # The smoothed rate counts as so many events. Fewer let luck exaggerate rates, and more flatten them.
PLAIN_ERRORS = 2.5  # From so many standard errors between the two, that trust falls away.
REORDERING_NATS = 1  # What moving a segment must gain on those terms, or luck would shuffle near neighbours.
NEWTON_STEPS, FURTHEST_LINK = 4, 9  # Enough from so near a start. Beyond such log-odds, steps would overshoot.
BORDER_STEP, BORDER_WIDTH = 0.15, 0.1  # In log-odds. A higher step neglects the other borders.
CAUGHT_NATS = 2  # What catching one more event within the budget is worth, against the price of comparisons.
BORDER_ROUNDS, FULL_BUDGET = 3, 0.95  # Tries to fill the budget, and the share beyond which a rule is not worth it.
ROUNDED_BUDGET = 0.99  # The share of the flagged rows that a rounder threshold must keep.
NOTED_BUDGET = 0.85  # If less of the budget is used, a notice says why.
FILLING_FLOOR = 0.3  # Rows under this share of the rate at the border do not help to fill the budget.
BORDER_ERRORS = 3  # A border that is found on a sample stays so many standard errors within the budget.

# Numbers and times: the search
STRATA_SPLITS = 2  # A number is halved so often for cuts and reducts. Thinner strata would need more rows.
# For segments and for a scorecard: a comparison's price as a share of all that can be known, and the vote's rounds.
# A higher price gives fewer rules. A scorecard can follow a longer vote, but one on few events would fit their luck.
NUMBER_SEARCH, TIME_SEARCH = ((0.0022, 100), (0.0015, 200)), ((0.0026, 80), (0.0016, 80))
NUMBER_NATS = 3  # The least price. A long vote fits much of a small table's noise, so it is near what luck brings.
NUMBER_STEP, TIME_STEP = 0.3, 0.18  # As RATE_STEP. A number has more to learn, and takes longer steps.
NUMBER_DEEPER, TIME_DEEPER = 40, 150  # As DEEPER_EVENTS, in rows and in events.
NUMERIC_RIDGE = 0.05  # Effects may be large, and with more it would pay to share one out among copies of a rule.
ROUNDING_SHARE = 0.3  # A round threshold is worth this share of the price, if that is more than ROUNDING_NATS.
TEACHER_RESIDUAL = 0.5  # Residuals are scaled to the size that those of two even classes have.
BASELINE_ROUNDS = 10  # The baseline hazard changes so slowly that it is worked out once in so many rounds.
FEW_EXTREMES, FEW_EXTREMES_ROOT = 0.01, 1.0  # The share at each end that the search caps: less among many rows.
FAR_OUT = 3  # A mean caps only the values that lie so many times as far out as those.
LEAST_NOISE = 0.01  # The share of the variance that counts as noise, even where the vote leaves none.
FITTED_ROWS = 100  # The vote has fitted about so many rows' worth of the noise.
AMOUNT_STEPS = 30  # A scorecard's amounts are multiples of a power of ten that goes so often into the spread.

# Numbers and times: the figures
MEAN_DIGITS = 4  # More would only look precise.
EVENT_TIMES, CENSORED_TIMES = 4096, 256  # Curves are exact up to so many distinct times. More lengthen the model.
IMAGINED_EVENTS = 0.5  # A segment without events gets so many, or its hazard would be 0.
COX_ROUNDS = 200  # Bounds the time where one segment's events all come before another's.
CONCORDANCE_ROWS = 2  # A concordance is about as sure as a share of so many rows for each event.
TIME_DIGITS = 4  # A large table's times keep so many for its concordance, which moves it by less than 0.001.

# Steady rules
STEADY_ROUNDS = 3  # Passes over the rules. A second seldom changes anything.
STEADY_DROP = 0.15  # A rule goes if it earns less than this share of its price. Nearer to 1, rules would come and go.
STEADY_FEW, STEADY_DOUBT = 0.05, 3  # Under this share of new rows, a change needs up to so many times more evidence.
STEADY_ERRORS = 3.5  # A short list's change must mend more rows than it breaks by so many standard errors.
STEADY_SLACK = 0.05  # The flagged rows may outgrow their budget by this share before the cut is moved.
DEAD_ERRORS = 4  # A rule has failed if new rows fall so many standard errors short of it, and it no longer helps.
IDLE_ERRORS = 3  # A rule still helps if its added rows beat what the other rules expect by so many standard errors.
FEWEST_ADDED = 30  # Fewer added rows cannot show that a threshold has moved.
SHIFT_MARGIN = 2  # A threshold has many places to move to, so it must gain so many times what luck gives one condition.
SHIFT_PRICE = 0.5  # In nats or errors. Enough to keep a condition from growing a second bound for nothing.
UNSEARCHED_GROWTH = 0.1  # Once a table has grown by this share since its last search, small changes may have added up.
# Fresh rules against mended ones, in nats and as a share of all that the rules tell. Mending follows the real labels,
# which flatters it there, so both are low. Higher ones keep rules longer, and let them fall further behind.
REPLACING_PRICE, REPLACING_PRICE_SHARE = 0.5, 0.001  # What each further comparison costs.
REPLACING_LIST_FACTOR = 4  # A short list's costs so many times more, as likelihood rewards rules that mend no error.
REPLACING_BAR, REPLACING_BAR_SHARE = 2, 0.02  # What the fresh rules must gain beyond that.

# Broken feeds
FEED_ROWS, FEED_COUNT = 30, 10  # A smaller batch, or fewer odd rows, may well be ordinary.
FEED_JUMP, FEED_ODDS = 0.1, 30  # Odd rows must gain this share of all, and their odds rise so many times.
FEED_FLOOR = 0.005  # A column that never had odd rows counts as if it had this share, or any few would be too many.
FEED_GROWTH = 0.02  # A table's new rows are judged alone if they are this share of it.
PROFILED_VALUES = 200  # Among more categories, new ones come all the time.

# Rules that describe a class
DESCRIBING_RULES, DESCRIBING_STEPS = 3, 6  # Few and short, as they are only read.
SIGNIFICANT = 0.05  # The customary bound on a p-value.
TINY_EVIDENCE = 0.1  # The nats that a condition needs in a tiny table, where none could beat chance.
LEAST_SHARE, LEAST_ODDS = 0.1, 1.5  # A rule is worth reading if it adds this share of its class at such raised odds.
OTHERS_WEIGHT = 2  # The share of other classes covered counts so many times the own. Higher gives narrower rules.
COMPARISON_SHARE = 0.02  # What a comparison must add to that balance. Higher gives shorter rules.
OFFER_DISCOUNT = 5  # Offers are grown at a price so many times lower, to leave some to choose from.
