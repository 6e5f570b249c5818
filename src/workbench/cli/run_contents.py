"""What `workbench show` prints in place of the tree."""

import json
from dataclasses import asdict

import msgspec

from workbench.cli.output import print_json, print_lines
from workbench.cli.run_report import RunReport
from workbench.cli.text.findings import findings_lines, run_findings
from workbench.cli.text.open_run import OpenRun
from workbench.cli.text.plain import WHOLE
from workbench.cli.text.span import span_contents, span_lines
from workbench.cli.text.transcript import transcript_lines
from workbench.journal.reader import Reader


class RunContents:
    def __init__(self, reader: Reader, report: RunReport, *, as_json: bool) -> None:
        self._report, self._as_json = report, as_json
        self._run = OpenRun(reader, report.info, report.state)

    def print_transcript(self) -> None:
        if not self._as_json:
            return print_lines(transcript_lines(self._run, WHOLE))
        from workbench.analysis.transcript.frame import transcript_frame

        rows = transcript_frame(self._run.transcript).to_json(orient="records", double_precision=15)
        return self._print_json(messages=json.loads(rows))

    def print_span(self, wanted: str) -> None:
        span = self._run.span(wanted)
        if not self._as_json:
            return print_lines(span_lines(self._run, span, WHOLE))
        contents = msgspec.to_builtins(span_contents(self._run, span))
        return self._print_json(span=self._report.span_json(span) | contents)

    def print_findings(self) -> None:
        if not self._as_json:
            return print_lines(findings_lines(self._run, WHOLE))
        return self._print_json(findings=list(map(asdict, run_findings(self._run))))

    def _print_json(self, **contents: object) -> None:
        print_json({"run": self._report.run_json(), **contents})
