// The list of models.

import { code, html } from "../draw/dom.js";
import { Search } from "../draw/search.js";
import { Table, numbers, words } from "../draw/table.js";
import { dateText } from "../draw/text.js";
import { list } from "./api.js";
import { modelLink } from "./links.js";

// The milserve.v1.ModelVersions of each name, oldest first.
export async function versionsByName() {
  const byName = new Map();
  for (const version of (await list("Models/ListModels", "versions", {})).items) {
    if (!byName.has(version.id.name)) byName.set(version.id.name, []);
    byName.get(version.id.name).push(version);
  }
  return byName;
}

export const remarkOn = ({ pinned, standsInFor, error }) =>
  [pinned && "pinned", standsInFor && `stands in for version ${standsInFor}, which is damaged`, error].filter(Boolean).join("; ");

export async function modelsPage() {
  const models = Array.from(await versionsByName(), ([name, versions]) => ({ name, versions, serving: versions.find((one) => one.serving) }));
  if (models.length === 0) {
    return { title: "Models", parts: html("p", {}, "There are no models yet. Train one with ", code("milserve train NAME DATA"),
      ", or add a model file with ", code("milserve models import NAME FILE"), ". Then load this page again.") };
  }
  const remark = ({ serving }) => (serving ? remarkOn(serving) : "no version serves; promote one");
  const table = new Table({ id: "models", title: "By name", columns: [
    words("Model", ({ name }) => name, (name) => modelLink({ name })),
    numbers("Serving", ({ serving }) => serving?.id.version, String),
    numbers("Versions", ({ versions }) => versions.length),
    words("Newest added", ({ versions }) => versions.at(-1).createTime, dateText),
    models.some(remark) && words("Remark", remark),
  ] });
  const show = () => (table.node.hidden = table.update(search.filter(models)).rows.length === 0);
  const search = new Search("model", ({ name }) => name, show);
  show();
  return { title: "Models", parts: [search.node, table.node] };
}
