-- Ignition's tag historian. Written from the vendor's table layout; not run against Ignition.
--
-- Ignition starts a new data table each month. Either turn partitioning off, or add each month's table to this view.
-- Readings of a month that has left the view stay in cellwatch's store.
--
--   table = "cellwatch_samples"
--   columns = { tag = "tagpath", time = "t_stamp", value = "sample", quality = "dataintegrity" }
--   tags = { temperature = "potline/pot{cell}/bathtemp", needle_vibration = "potline/pot{cell}/noise" }
--   good_quality = [192]

CREATE VIEW cellwatch_samples AS
SELECT tags.tagpath, samples.t_stamp, COALESCE(samples.floatvalue, samples.intvalue) AS sample, samples.dataintegrity
FROM (
    SELECT tagid, t_stamp, floatvalue, intvalue, dataintegrity FROM sqlt_data_1_2026_01
    UNION ALL
    SELECT tagid, t_stamp, floatvalue, intvalue, dataintegrity FROM sqlt_data_1_2026_02
) samples
JOIN sqlth_te tags ON tags.id = samples.tagid;
