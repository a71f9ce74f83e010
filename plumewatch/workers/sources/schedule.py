"""When a camera is next asked for a picture."""

GOLDEN_RATIO = 0.618034


def next_turn(now: float, interval_s: float, camera_id: int) -> float:
    """On a fixed grid, so that a slow answer delays no later poll. Each camera's is offset, to spread the load."""
    return now + interval_s - (now - camera_id * GOLDEN_RATIO % 1 * interval_s) % interval_s
