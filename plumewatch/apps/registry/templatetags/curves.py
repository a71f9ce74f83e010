from typing import Any

from django.template import Library

register = Library()


@register.filter
def plotted(curve: dict[str, Any], figure: str) -> str:
    """The points of an SVG polyline in a box of 100 by 100, from zero up to the highest."""
    points = [(point["step"], point[figure]) for point in curve["points"] if figure in point]
    highest = max((value for _, value in points), default=0) or 1
    return " ".join(f"{100 * step / curve['steps']:.1f},{100 - 98 * value / highest:.1f}" for step, value in points)
