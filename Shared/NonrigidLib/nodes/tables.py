"""Table and plot nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import slicer
import vtk

from ..scene import Node, reusedOrAdded

# Tableau's ten, which stay apart on white.
_COLOURS = [
    [part / 255 for part in bytes.fromhex(code)]
    for code in (
        "1f77b4",
        "ff7f0e",
        "2ca02c",
        "d62728",
        "9467bd",
        "8c564b",
        "e377c2",
        "7f7f7f",
        "bcbd22",
        "17becf",
    )
]


def storeTable(node: Node, name: str, columns: Mapping[str, Sequence[Any]]) -> Node:
    table = vtk.vtkTable()
    for title, values in columns.items():
        column = vtk.vtkStringArray() if any(isinstance(v, str) for v in values) else vtk.vtkDoubleArray()
        column.SetName(title)
        for value in values:
            column.InsertNextValue(value)
        table.AddColumn(column)
    node = reusedOrAdded(node, "vtkMRMLTableNode", name)
    node.SetAndObserveTable(table)
    node.SetUseColumnTitleAsColumnHeader(True)
    node.SetLocked(True)
    return node


def asText(text: str) -> str:
    """Slicer saves tables as CSV, where a spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def storeConvergence(chart: Node, name: str, history: Sequence[tuple[str, Sequence[float]]]) -> Node:
    """One line for each level. Levels have costs of their own, so each is drawn from its own start."""
    chart = reusedOrAdded(chart, "vtkMRMLPlotChartNode", name)
    for series in [chart.GetNthPlotSeriesNode(i) for i in range(chart.GetNumberOfPlotSeriesNodes())]:
        for part in filter(None, (series.GetTableNode(), series) if series else ()):
            slicer.mrmlScene.RemoveNode(part)
    chart.SetTitle("Convergence")
    chart.SetXAxisTitle("Iteration")
    chart.SetYAxisTitle("Change in cost within the level")
    done = 0
    for level, (stage, costs) in enumerate(history):
        columns = {"Iteration": range(done, done + len(costs)), "Change": [c - costs[0] for c in costs]}
        series = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLPlotSeriesNode", stage)
        series.SetAndObserveTableNodeID(storeTable(None, f"{name} {stage}", columns).GetID())
        series.SetPlotType(series.PlotTypeScatter)
        series.SetXColumnName("Iteration")
        series.SetYColumnName("Change")
        series.SetMarkerStyle(series.MarkerStyleNone)
        series.SetColor(_COLOURS[level % len(_COLOURS)])
        series.SetLineStyle((series.LineStyleSolid, series.LineStyleDash)[level // len(_COLOURS) % 2])
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
        done += len(costs) - 1
    chart.SetLegendFontSize(11)
    chart.SetXAxisRangeAuto(False)
    chart.SetXAxisRange(0, 1.5 * done + 1)  # the legend would hide the last levels
    return chart
