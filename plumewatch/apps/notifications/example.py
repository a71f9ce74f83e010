"""The values that a body template may use, each with an example for the preview."""

from typing import Any

ALARM = {
    "id": 412,
    "state": "confirmed",
    "reason": "",
    "site": 'Monte "Alto" & Sul',
    "camera": "alto-north",
    "preset": "",
    "score": 0.93,
    "bearing": 41.8,
    "bearing_error": 0.2,
    "range_m": 8940.0,
    "raised_at": "2026-07-14T13:05:02Z",
    "first_seen_at": "2026-07-14T13:03:00Z",
    "last_seen_at": "2026-07-14T13:06:00Z",
    "acknowledged_by": "ana",
}
INCIDENT = {
    "id": 57,
    "state": "confirmed",
    "owner": "ana",
    "reference": "CAD-7",
    "opened_at": "2026-07-14T13:05:02Z",
    "is_reported": False,
    "method": "crossed",
    "latitude": 40.06,
    "longitude": -8.03,
    "major_m": 85.0,
    "is_position_stale": False,
    "dms": "40°03'36\"N 8°01'48\"W",
    "utm": "29T 582731 4434867",
}
MESSAGE: dict[str, Any] = {
    "id": "6f1c2a9e-3b7d-4c58-9a10-5d2e8f4b7c31",
    "type": "confirmed",
    "timestamp": "2026-07-14T13:06:30+00:00",
    "title": 'Fire confirmed: Monte "Alto" & Sul 41.8°',
    "text": 'Monte "Alto" & Sul (alto-north): bearing 41.8°\nPosition: 40.06000, -8.03000',
    "link": "https://plumewatch.example.org/alarms/412/",
    "picture_url": "https://plumewatch.example.org/picture.jpg?signature=example",
    "exercise": False,
    "alarm": ALARM,
    "incident": INCIDENT,
}
NAMES = [
    *(name for name in MESSAGE if name not in {"alarm", "incident"}),
    *(f"alarm.{name}" for name in ALARM),
    *(f"incident.{name}" for name in INCIDENT),
]
