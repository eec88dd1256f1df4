// The OpenAPI description, for reading.

import { byId, element, fill, table } from "./dom.js";

const description = await (await fetch("openapi.json")).json();
const nameOf = (schema) => schema.$ref.split("/").pop();
const schemaOf = (body) => body?.content?.["application/json"].schema;

// The type in words. The named schemas that it mentions are added to `named`.
function kind(schema, named) {
  if (schema.$ref) return named.add(nameOf(schema)) && nameOf(schema);
  if (schema.anyOf) return schema.anyOf.filter(({ type }) => type !== "null").map((s) => kind(s, named)).join(" or ");
  if (schema.enum) return schema.enum.join(", ");
  return schema.items ? `list of ${kind(schema.items, named)}` : (schema.type ?? "object");
}

function body(heading, schema) {
  if (!schema) return [];
  const named = new Set();
  const parts = [element("h3", "", `${heading}: ${kind(schema, named)}`)];
  for (const name of named) {
    const { properties, required = [], examples = [] } = description.components.schemas[name];
    const rows = Object.entries(properties).map(([field, value]) => {
      return [field, kind(value, named), `${required.includes(field) ? "" : "Optional. "}${value.description ?? ""}`];
    });
    parts.push(...examples.map((example) => element("pre", "", JSON.stringify(example))));
    parts.push(table("", [name, "Type", "Notes"], rows));
  }
  return parts;
}

const cards = Object.entries(description.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, route]) => {
    const { 200: success, ...errors } = route.responses;
    return element(
      "section",
      "card",
      element("h2", "", element("code", "", `${method.toUpperCase()} ${path}`), " ", element("span", "hint", route.tags)),
      element("div", "", route.description),
      body("Request", schemaOf(route.requestBody)),
      body("Reply", schemaOf(success)),
      route.requestBody && Object.entries(errors).map(([status, e]) => element("p", "hint", `${status}: ${e.description}`)),
    );
  }),
);
fill(byId("routes"), cards);
