"""What a `KeyboardInterrupt` can leave behind."""

import contextlib
import traceback


def leave_abandoned_blocks(error: BaseException | None) -> None:
    """End each `with` of ours that the interrupt hit just as it was being entered or left.

    Its generator would keep its lock or transaction for as long as the traceback lives, and a
    kernel keeps the last traceback.
    """
    if not isinstance(error, KeyboardInterrupt):
        return
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals is vars(contextlib):
            block = getattr(frame.f_locals.get("self"), "gen", None)
            if block and getattr(block, "gi_suspended", False):
                module = block.gi_frame.f_globals.get("__name__", "")
                if module.startswith("workbench."):
                    block.close()
