"""What each process counts of its own work. Its heartbeat carries the figures to `/metrics`."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]
OWN = CollectorRegistry()
ProcessCollector(registry=OWN)

FRAMES_STORED = Counter("plumewatch_frames_stored", "New frames taken in.", registry=OWN)
FRAMES_HANDLED = Counter("plumewatch_frames_handled", "Frames that detection is done with.", ["outcome"], registry=OWN)
PROCESSING_SECONDS = Histogram(
    "plumewatch_judging_seconds", "Work on one frame.", buckets=(0.025, 0.05, 0.1, 0.25, 1, 5), registry=OWN
)
WAITING_SECONDS = Histogram(
    "plumewatch_waiting_seconds", "From a frame's arrival to its result.", buckets=(0.25, 1, 5, 15, 60), registry=OWN
)
MEMORY_BYTES = Gauge("plumewatch_view_memory_bytes", "Held by the views' memories.", registry=OWN)
DETECTION_PROCESSES_DOWN = Gauge("plumewatch_detection_processes_down", "Of those that `up` starts.", registry=OWN)
DETECTION_PROCESS_DEATHS = Counter("plumewatch_detection_process_deaths", "Times that one ended unasked.", registry=OWN)
MEMORIES_REFUSED = Counter("plumewatch_view_memories_refused", "Times that one did not fit.", registry=OWN)
