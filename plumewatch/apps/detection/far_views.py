"""Finds the views that wait behind a storm which is far from them."""

from collections import Counter

from django.db.models import Min

from plumewatch.apps.alarms.locks import square_of, squares_near
from plumewatch.apps.frames.services import pending_frames
from plumewatch.vision.geometry.earth import Place

TIMES_FEWER = 4


def views_far_from_the_crowd() -> list[int]:
    """Those with far fewer waiting round them than others have: the loneliest first, then the longest waiting."""
    masts = pending_frames().values_list("view", "view__camera__site__latitude", "view__camera__site__longitude")
    rows = masts.annotate(since=Min("received_at")).order_by("since")
    places = {view_id: Place(latitude or 0, longitude or 0) for view_id, latitude, longitude, _ in rows}
    squares = {view_id: square_of(*place) for view_id, place in places.items()}
    waiting, one_in_each = Counter(squares.values()), dict(zip(squares.values(), places.values(), strict=True))
    nearby = {square: sum(waiting[near] for near in squares_near(place)) for square, place in one_in_each.items()}
    few = max(nearby.values(), default=0) / TIMES_FEWER
    return sorted((one for one in squares if nearby[squares[one]] <= few), key=lambda one: nearby[squares[one]])
