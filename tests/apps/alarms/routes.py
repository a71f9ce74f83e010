from tests.support.roles import ADMIN, NOBODY, OPERATORS, PEOPLE

ROUTES = [
    (PEOPLE, NOBODY, "/quiet/ /incidents/history/"),
    (ADMIN, NOBODY, "/views/#/masks/"),
    (PEOPLE, ADMIN, "~masks/ ~masks/#/"),
    (PEOPLE, OPERATORS, "~alarms/ ~alarms/csv/ ~alarms/geojson/ ~alarms/#/ ~alarms/#/acknowledge/ ~alarms/#/snooze/"),
    (PEOPLE, OPERATORS, "~alarms/#/source/ ~snoozes/ ~snoozes/#/ ~burns/ ~burns/#/ ~incidents/ ~incidents/#/"),
    (PEOPLE, OPERATORS, "~incidents/#/merge/ ~incidents/#/notes/ ~incidents/#/pin/ ~incidents/#/split/"),
    (PEOPLE, OPERATORS, "~incidents/#/unmerge/ ~incidents/#/restore-pin/ ~incidents/csv/ ~incidents/geojson/"),
    (PEOPLE, PEOPLE, "~alarms/#/undo/ ~alarms/reject/ ~verdicts/ ~verdicts/#/ ~verdicts/undo/"),
]
