-- GE Proficy Historian, through a SQL Server linked server (here IHIST) on its OLE DB provider. Written from the
-- vendor's table layout; not run against Proficy or SQL Server.
--
-- Quality is text or a percentage, depending on the version: `cellwatch check` shows whether good_quality fits.
-- RowCount = 0 lifts the provider's limit on rows. Widen the span for a first load.
--
--   url = "mssql+pyodbc://cellwatch@sqlserver/master?driver=ODBC+Driver+18+for+SQL+Server"
--   query = """<the statement below>"""
--   columns = { tag = "Tagname", time = "TimeStamp", value = "Value", quality = "Quality" }
--   tags = { temperature = "POT{cell}_BATHTEMP", needle_vibration = "POT{cell}_NOISE" }
--   good_quality = ["Good NonSpecific", 100]

SELECT Tagname, TimeStamp, Value, Quality
FROM OPENQUERY(IHIST, '
    SELECT Tagname, TimeStamp, Value, Quality
    FROM ihRawData
    WHERE Tagname LIKE "POT*" AND SamplingMode = RawByTime AND TimeStamp >= Now - 30d AND RowCount = 0
')
