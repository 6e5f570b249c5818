"""What a notebook keeps of a live cockpit.

A saved widget is only a reference into its kernel, and its fallback HTML dates from when it was
displayed, usually before the run. So a second output holds a static copy, which is kept up to
date, and which the live view hides.
"""

from collections.abc import Callable
from typing import Any

import anywidget

from workbench.views.feed import Feed
from workbench.views.outline import read_outline
from workbench.views.protocol.rows import View
from workbench.widgets import html_form

# Where the kernel is gone, JupyterLab puts an error in the widget's place, just above the copy.
_HIDE_DEAD_WIDGET = (
    "<style>.jp-OutputArea-child:has(+ .jp-OutputArea-child .wb-saved)"
    ":not(:has(.wb-cockpit)){display:none}</style>"
)

# Only the page knows what Jupyter has, and none of our code runs there. So a style reveals the
# hint: after the box of a widget whose module is missing, or after the empty HTML that a
# notebook draws when it has no widgets at all. An untrusted notebook keeps only inline styles.
_INSTALL_HINT = (
    "<style>.jp-NotebookPanel .jp-OutputArea-child:has(.jupyter-widgets-error-widget,"
    ".jp-RenderedHTML>span:only-child:empty)+.jp-OutputArea-child .wb-install"
    '{display:block!important}</style><p class="wb-install" style="display:none;margin:4px 0;'
    'padding:3px 8px;font-size:13px;border-left:3px solid #c77700;background:#c7770018">'
    "For the interactive view, run "
    f"<code>pip install anywidget=={anywidget.__version__}</code> in Jupyter's own environment, "
    "or see <code>%workbench doctor</code>.</p>"
)


class SavedCopy:
    def __init__(self, widget_id: str, render: Callable[[], str]) -> None:
        self._display_id = f"wb-saved-{widget_id}"
        """Also the class by which the live view finds it."""
        self._hint = ""
        self._render = render
        self._publisher: Any = None
        self._html = ""

    @property
    def shown(self) -> bool:
        return self._publisher is not None

    def show(self, publisher: Any, *, attended: bool) -> None:
        """`publisher` is IPython's, kept because `%%capture` swaps the shell's for a while."""
        self._hint = _INSTALL_HINT if attended else ""
        self._html = self._render()
        self._publish(publisher, update=False)
        self._publisher = publisher

    def update(self) -> int:
        if not self.shown or (html := self._render()) == self._html:
            return 0
        self._html = html
        self._publish(self._publisher, update=True)
        return len(html)

    def _publish(self, publisher: Any, *, update: bool) -> None:
        content = _HIDE_DEAD_WIDGET + self._hint + self._html
        html = f'<div class="wb-saved {self._display_id}">{content}</div>'
        publisher.publish(
            {"text/html": html}, {}, transient={"display_id": self._display_id}, update=update
        )


class OwnRun:
    """The run that a cockpit's output is about, which its copy keeps when the view moves on.

    That is the first which has anything to show when a cell ends, or the last that was picked.
    """

    def __init__(self, feed: Feed, view: View | None) -> None:
        self._feed, self._view = feed, view
        self._id: str | None = None
        self._stamp: object = None
        self._html = ""

    def settle(self) -> None:
        if self._id is None and (run := self._feed.run):
            rows = run.all
            lists = {"events": rows.events, "artifacts": rows.versions, "ui": rows.ui}
            own = {**lists, "memory": rows.memory or rows.recalls}.get(str(self._view), rows.spans)
            self._id = run.run_id if own else None

    def html(self) -> str | None:
        """None while the live view is on that run, and so has its rows."""
        feed, reader = self._feed, self._feed.reader
        self._id = feed.pinned or self._id
        if self._id is None or (feed.run and feed.run.run_id == self._id):
            return None
        if (info := reader.info(self._id)) is None:
            return html_form.box(html_form.paragraph("Its run has been deleted."))
        stamp = info.id, info.name, info.status, info.last_seq, reader.store.rewrites(info.id)
        if stamp != self._stamp:
            outline = read_outline(reader, info.id, html_form.ROWS, self._view)
            self._stamp, self._html = stamp, html_form.as_html(outline, self._view)
        return self._html
