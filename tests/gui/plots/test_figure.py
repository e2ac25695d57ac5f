from dataclasses import replace

import numpy as np
import pytest

from napari_ltms.gui.plots.chart import Chart, LegendEntry, Panel, Series
from napari_ltms.gui.plots.figure import Page, Renderer, save_chart

PAGE = Page(400, 200, 1)
X = np.arange(21)


def chart_of(y):
    return Chart((Panel("u", (Series(X, y, "#ff0000"),)),), "Frame", (0, 20))


def red_columns(picture):
    pixels = picture.pixels.astype(int)
    return (pixels[..., 0] - pixels[..., 1] > 100).any(axis=0)


def test_a_gap_is_drawn_where_the_boxes_say():
    y = np.where((X > 5) & (X < 15), np.nan, 1.0)
    picture = Renderer().render(chart_of(y), PAGE)
    left, _, width, _ = picture.boxes[0]
    at = [red_columns(picture)[round(left + width * x / 20)] for x in (1, 4, 6, 14, 16, 19)]
    assert at == [True, True, False, False, True, True]


def test_redrawing_only_the_data_equals_a_fresh_drawing():
    renderer = Renderer()
    first = renderer.render(chart_of(X / 20), PAGE).pixels
    again = renderer.render(chart_of(1 - X / 20), PAGE).pixels
    np.testing.assert_array_equal(again, Renderer().render(chart_of(1 - X / 20), PAGE).pixels)
    assert (first != again).any()


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_saves_with_names_that_look_like_maths(tmp_path, suffix, start):
    name = r"_cost $\nonsense{$"
    chart = replace(chart_of(X / 20), legend=(LegendEntry(name),))
    save_chart(chart, tmp_path / f"chart.{suffix}")
    saved = (tmp_path / f"chart.{suffix}").read_bytes()
    assert saved.startswith(start)
    assert suffix != "svg" or name.encode() in saved
