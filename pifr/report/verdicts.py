"""A check's verdict for people and for CI servers."""

import json
import math
from dataclasses import asdict
from xml.etree import ElementTree

from pifr.report import escaping
from pifr.report.check import Finding, Verdict
from pifr.report.grid import Grid
from pifr.report.tables import render_grid


def render_verdict(verdict: Verdict, output_format: str) -> str:
    if output_format == "json":
        findings = [
            asdict(finding) | {key: _finite(getattr(finding, key)) for key in ("value", "reference")}
            for finding in verdict.findings
        ]
        return json.dumps(asdict(verdict) | {"passed": verdict.passed, "findings": findings}, indent=1)
    header = ["method", "column", "metric", "status", "measured", "reference", "change"]
    table = render_grid(Grid("", header, list(map(_line, verdict.findings))), output_format, 4)
    if output_format == "markdown":
        return f"### {escaping.markdown(verdict.title)}\n\n{escaping.markdown(str(verdict))}\n\n{table}"
    return f"{table}\n\n{escaping.one_line(str(verdict))}" if output_format == "table" else table


def junit_xml(verdict: Verdict) -> bytes:
    """One test case for each cell, or a failing one where there is none."""
    cases = [
        (finding.method, f"{finding.column} {finding.metric}", None if finding.status == "ok" else str(finding))
        for finding in verdict.findings
    ] or [("pifr", "some cell is compared", str(verdict))]
    counts = {
        "tests": str(len(cases)),
        "failures": str(sum(failure is not None for _, _, failure in cases)),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=escaping.one_line(verdict.title))
    for method, name, failure in cases:
        case = ElementTree.SubElement(
            suite, "testcase", classname=escaping.one_line(method), name=escaping.one_line(name)
        )
        if failure is not None:
            ElementTree.SubElement(case, "failure", message=escaping.one_line(failure))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def _finite(figure: float | None) -> float | None:
    return figure if figure is not None and math.isfinite(figure) else None


def _line(finding: Finding) -> list[str]:
    value, reference = _finite(finding.value), _finite(finding.reference)
    figures = ["" if figure is None else f"{figure:.2f}" for figure in (value, reference)]
    change = "" if value is None or reference is None else f"{value - reference:+.2f}"
    return [finding.method, finding.column, finding.metric, finding.status, *figures, change]
