import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from plumewatch.vision.channels.memory import observe
from plumewatch.vision.imaging.recycling import recycled_like

LIKE = np.zeros((6, 10), np.int16)


@given(st.lists(st.sampled_from(["make", "make and slice", "drop oldest", "drop newest"]), max_size=40))
def test_a_plane_or_a_slice_that_is_held_is_never_written_over(acts):
    held = []
    for number, act in enumerate(acts):
        if act.startswith("make"):
            held.append((number, recycled_like(LIKE)))
            held[-1][1][:] = number
        if act == "make and slice":
            held[-1] = number, held[-1][1][2:][:, ::2].view(np.uint16)
        elif held and act.startswith("drop"):
            held.pop(0 if act == "drop oldest" else -1)
        assert all((plane == value).all() for value, plane in held)


def test_a_view_goes_on_using_the_same_few_buffers():
    image, memory, buffers = np.random.default_rng(0).integers(256, size=(96, 128, 3), dtype=np.uint8), None, {}
    for minute in range(40):
        memory = observe(memory, image, 60 * minute, "change").memory
        if minute >= 10:
            planes = [*(one.plane for one in memory.luma.averages), *memory.change.planes]
            buffers |= {id(plane.base): plane.base for plane in planes}
    assert len(planes) < len(buffers) <= 2 * len(planes)
