from workbench.errors import WorkbenchError


class ExperimentError(WorkbenchError, ValueError):
    """Cases, or an experiment on them, can't be used as they were given."""
