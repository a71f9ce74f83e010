from tests.support.roles import NOBODY, PEOPLE

ROUTES = [
    (PEOPLE, NOBODY, "/ /pulse/ /alarms/ /alarms/#/ /map/ /incidents/ /incidents/#/ /incidents/#/report/ /cameras/"),
    (PEOPLE, NOBODY, "/cameras/#/steering/ /wall/ /views/#/ ~map/covering/ ~map/masts/ ~map/situation/"),
    (PEOPLE, NOBODY, "/notices/"),
]
