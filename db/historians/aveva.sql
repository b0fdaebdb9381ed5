-- AVEVA (Wonderware) Historian, in its Runtime database on SQL Server. Written from the vendor's table layout; not run
-- against AVEVA or SQL Server.
--
-- History needs a tag filter and a span of time. Its cyclic retrieval returns only 100 rows by default, so this asks
-- for the stored values. Widen the span for a first load; older readings stay in cellwatch's store.
--
--   url = "mssql+pyodbc://cellwatch@historian/Runtime?driver=ODBC+Driver+18+for+SQL+Server"
--   query = """<the statement below>"""
--   columns = { tag = "TagName", time = "DateTime", value = "Value", quality = "Quality" }
--   tags = { temperature = "Pot{cell}.BathTemp", needle_vibration = "Pot{cell}.Noise" }
--   good_quality = [0]

SELECT TagName, DateTime, Value, Quality
FROM History
WHERE TagName LIKE 'Pot%'
  AND wwRetrievalMode = 'Full'
  AND DateTime >= DATEADD(day, -30, GETDATE())
  AND DateTime <= GETDATE()
