// A site's setup: its position can be picked on the map.

import { linkToMap } from "../map/position_fields.js";

linkToMap(document.querySelector("#site"));
