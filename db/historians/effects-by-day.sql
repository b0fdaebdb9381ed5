-- A daily table, joined to a table with one row per anode effect. A day without effects must give 0: cellwatch takes
-- NULL as not measured. Standard SQL; the names are examples.
--
--   query = """<the statement below>"""
--   columns = { cell = "pot_no", time = "report_date", effect_count = "effects", effect_peak_voltage = "peak" }

SELECT daily.pot_no, daily.report_date, COUNT(effect.pot_no) AS effects, COALESCE(MAX(effect.peak_voltage), 0) AS peak
FROM pot_daily daily
LEFT JOIN anode_effects effect ON effect.pot_no = daily.pot_no AND effect.report_date = daily.report_date
GROUP BY daily.pot_no, daily.report_date
