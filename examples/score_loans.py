"""Mine, score and query from Python. Run `roughmine demo` first: it writes the table that this reads."""

import service

client = service.connect("roughmine.duckdb")
run = client.mine("synthetic_loans.csv", target="outcome", ignore=["age"], name="without age")
client.predict("synthetic_loans.csv", run=run["run_id"], into="scored_loans", replace=True)

decided = client.sql(f"""
    SELECT coalesce(text, 'no rule matches') AS rule, count(*) AS applicants
    FROM scored_loans LEFT JOIN (FROM mining.rules WHERE run_id = {run["run_id"]}) USING (rule_id)
    GROUP BY ALL ORDER BY applicants DESC
""")
for row in decided:
    print(f"{row['applicants']:>5}  {row['rule']}")
