// Each module attaches itself to the page. They hear events in this order: what is visible, where it lies, what it shows.

import "./stage.js";
import "./timeline.js";
import "./viewer.js";
import "./preview.js";
import "./histogram.js";
import "./compare.js";
import "./strip.js";
import "./panel.js";
import "./sliders.js";
import "./picker.js";
import "./looks.js";
import "./chart.js";
import "./downloads.js";
import "./intake.js";
import "./keys.js";
import "./focus.js";
import { restore } from "./session.js";

restore();
document.body.ariaBusy = false;
