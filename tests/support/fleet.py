from plumewatch.apps.fleet.columns import LAYOUT
from plumewatch.apps.fleet.imports import import_fleet
from plumewatch.core.tables import read_table


def import_cameras(content):
    report = import_fleet(read_table(content if isinstance(content, bytes) else content.encode(), LAYOUT))
    report.raise_faults()
    return report.counts
