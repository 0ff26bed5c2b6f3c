// The report of `evaluate`.

import { evaluationView } from "../results/evaluation.js";
import { embedded, listsOf, report, showReport, thumbnailOf } from "./embedded.js";

const job = embedded("job");
const { predictions = [] } = embedded("predictions");
const indexes = new Map(report.maps.map(({ bagId }, i) => [bagId, i]));
const load = (bagId) => ({ ...report.maps[indexes.get(bagId)], ...listsOf(indexes.get(bagId), 0) });
const maps = { has: (bagId) => indexes.has(bagId), load, thumbnailOf };

showReport(job.document.title, evaluationView({ job, predictions, maps }));
