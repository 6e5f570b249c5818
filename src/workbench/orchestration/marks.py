"""The span attributes from which a view draws a flow. They are stored, so none may be renamed."""

PLAN = "workbench.flow"
"""On a flow's span: its `Plan`, as JSON text."""
STEP = "workbench.flow.step"
"""On a span directly under a flow's or an iteration's: its place in the plan's steps."""
HELPER = -1
"""The place of a classifier, an evaluator or an iteration, which the plan does not list."""
ATTEMPT = "workbench.flow.attempt"
ITERATION = "workbench.flow.iteration"
# These are set as a span ends.
SKIPPED = "workbench.flow.skipped"
TIMED_OUT = "workbench.flow.timed_out"
SCORE = "workbench.flow.score"
PASSED = "workbench.flow.passed"
FEEDBACK = "workbench.flow.feedback"
EXIT_REASON = "workbench.flow.exit_reason"
BEST = "workbench.flow.best_iteration"

DETAILS = (STEP, ATTEMPT, ITERATION, SKIPPED, TIMED_OUT, SCORE, PASSED, FEEDBACK, EXIT_REASON, BEST)
