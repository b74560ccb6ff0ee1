// What several screens ask of users' tables.
import { identifier, literal, query } from "./api.js";

const OURS = "database_name = current_database() AND schema_name = 'main'";

export const from = (table) => `FROM main.${identifier(table)}`;

export const listTables = () =>
  query(`
    SELECT name, kind, column_count, (SELECT max(run_id) FROM mining.runs WHERE table_name = t.name) AS run_id
    FROM (
      SELECT table_name AS name, 'table' AS kind, column_count FROM duckdb_tables() WHERE ${OURS} UNION ALL
      SELECT view_name, 'view', column_count FROM duckdb_views() WHERE NOT internal AND ${OURS}
    ) t ORDER BY lower(name)`);

export const tableNames = async () => (await listTables()).map(({ name }) => name);

export const listColumns = (table) =>
  query(`
    SELECT column_name AS name, data_type AS type FROM duckdb_columns()
    WHERE ${OURS} AND table_name = ${literal(table)} ORDER BY column_index`);

// The commonest values of a column, each with its `rows` and their `share`, and how many `kinds` there are.
export const commonest = (table, column, most) =>
  query(`
    SELECT value::VARCHAR AS value, count(*) AS rows, count(*) / sum(count(*)) OVER () AS share, count(*) OVER () AS kinds
    FROM (SELECT ${identifier(column)} AS value ${from(table)}) t WHERE t.value IS NOT NULL
    GROUP BY t.value ORDER BY 2 DESC, 1 LIMIT ${most}`);

const KINDS = [
  [/\[\d*\]$|^(STRUCT|MAP|UNION|BLOB)/, "other"],
  [/^U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?$/, "whole number"],
  [/^(DOUBLE|FLOAT|DECIMAL)/, "number"],
  [/^BOOLEAN/, "true or false"],
  [/^DATE/, "date"],
  [/^TIMESTAMP/, "date and time"],
  [/^TIME/, "time"],
  [/^INTERVAL/, "duration"],
  [/^ENUM/, "category"],
];

export const kindOf = (type) => KINDS.find(([pattern]) => pattern.test(type))?.[1] ?? "text";
