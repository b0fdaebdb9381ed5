"""What plants call their columns, units and life stages. A near name is another thing, so only these match."""

import re
from typing import Any, NamedTuple

from cellwatch.plant.indicators import INDICATORS, Indicator
from cellwatch.plant.life import Stage
from cellwatch.sources.text import plain

OTHER_FIELDS = {
    "cell": "槽号 电解槽号 电解槽 槽编号 caoh caohao caoid pot PotNo PotID PotNumber CellNo CellID CellNumber slotID",
    "date": "日期 生产日期 riq riqi Ddate day ReportDate",
    "time": "时间 日期时间 采样时间 记录时间 shijian datetime timestamp t_stamp ts SampleTime",
    "stage": "槽状态 阶段 LifeStage PotStatus CellStatus",
    "label": "标签 标注 判断 状态 过热度状态 稳定性 过热度稳定性 state judgment judgement",
    "operator": "操作员 操作工 操作人 标注人 记录人 判断人 caozuoyuan annotator",
    "note": "备注 notes comment comments remark remarks",
    "superheat": "过热度 guoredu",
    "tag": "位号 点名 TagName TagPath",
    "value": "值 数值 val FloatValue",
    "quality": "质量码 DataIntegrity",
}
UNIT_SPELLINGS = {
    "mV": "mv 毫伏",
    "V": "v 伏",
    "mm": "mm 毫米",
    "cm": "cm 厘米",
    "°C": "c oc degc celsius 度 摄氏度",
    "weight": "weight wt weightratio 重量比 质量比",
    "": "次 次数 次日 次天 count counts times n 1 perday day d ratio mol molar molmol cr",
}
STAGE_WORDS: dict[Stage, str] = {
    "running": "running run normal 正常 运行 生产 正常生产",
    "start-up": "startup start starting 启动 启动期 非正常期 新开槽",
    "stopped": "stopped stop shutdown cutout baking preheat 停槽 停 停产 大修 焙烧",
}
WEIGHT_RATIO_NAMES = ("weight ratio", "重量比")


class Column(NamedTuple):
    field: str
    unit: str | None = None  # as written in the header


def squeezed(name: Any) -> str:
    return re.sub(r"[\W_]+", "", plain(name))


_COLUMNS = {
    **{squeezed(name): Column(field) for field, names in OTHER_FIELDS.items() for name in (field, *names.split())},
    **{squeezed(name): Column(field) for field, known in INDICATORS.items() for name in (field, *known.other_names)},
    **{squeezed(name): Column("molecular_ratio", "weight") for name in WEIGHT_RATIO_NAMES},
}
_UNITS = {spelling: unit for unit, spellings in UNIT_SPELLINGS.items() for spelling in spellings.split()} | {"": ""}
_STAGES = {word: stage for stage, words in STAGE_WORDS.items() for word in words.split()}
_BRACKETED = re.compile(r"(?P<name>.+?)[(\[【](?P<unit>[^()\[\]]*)[)\]】]\W*", re.DOTALL)


def recognise(header: Any) -> Column | None:
    if known := _COLUMNS.get(squeezed(header)):
        return known
    text = plain(header)[:200]
    if (parts := _BRACKETED.fullmatch(text)) and (known := _COLUMNS.get(squeezed(parts["name"]))):
        is_translation = _COLUMNS.get(squeezed(parts["unit"])) == known
        return known if is_translation else Column(known.field, known.unit or parts["unit"].strip() or None)
    for at in range(1, len(text)):
        known, rest = _COLUMNS.get(squeezed(text[:at])), text[at:]
        is_word_end = not (text[at - 1].isascii() and text[at - 1].isalnum() and rest[0].isalnum())
        if known and is_word_end and known.field in INDICATORS and unit_named(rest, INDICATORS[known.field]):
            return Column(known.field, rest)
    return None


def unit_named(text: str, indicator: Indicator) -> str | None:
    """None unless it is one of this indicator's units."""
    if not squeezed(text) and "%" not in text:
        return indicator.unit
    unit = _UNITS.get(squeezed(text) or "%")
    return unit if unit in indicator.factors else None


def stage_named(word: Any) -> Stage | None:
    return _STAGES.get(squeezed(word))
