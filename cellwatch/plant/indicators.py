"""The ten process indicators. Columns, checks, features and charts all follow from this table."""

from dataclasses import dataclass
from typing import Literal

Gathering = Literal["mean", "max", "sum", "last"]


@dataclass(frozen=True)
class Indicator:
    name: str
    unit: str
    possible: tuple[float, float]  # outside this, a value is no measurement
    gathering: Gathering  # how frequent samples become one value per day or shift
    decimals: int
    other_names: tuple[str, ...]  # what plants call the column
    paper_range: tuple[float, float] | None = None  # Table 4 of the SSNEL paper
    holds_days: int = 0  # how long a sample taken by hand still speaks for the cell
    other_units: tuple[tuple[str, float], ...] = ()  # each with the factor that converts it to `unit`

    @property
    def by_hand(self) -> bool:
        return self.holds_days > 0

    @property
    def factors(self) -> dict[str, float]:
        return {self.unit: 1} | dict(self.other_units)


INDICATORS = {
    indicator.name: indicator
    for indicator in (
        Indicator(
            "needle_vibration", "mV", (0.01, 2000), "mean", 1,
            ("针振", "噪声", "zhenzh", "zhenzhen", "zaosheng", "noise"),
            other_units=(("V", 1000),),
        ),
        Indicator(
            "swing", "mV", (0.01, 2000), "mean", 1,
            ("摆动", "baid", "baidong"),
            other_units=(("V", 1000),),
        ),
        Indicator(
            "effect_peak_voltage", "V", (0, 200), "max", 1,
            ("效应峰压", "xiaoyfy", "xiaoyingfengya", "effect peak pressure"),
            other_units=(("mV", 0.001),),
        ),
        Indicator(
            "effect_count", "", (0, 100), "sum", 0,
            ("效应次数", "xiaoycsh", "xiaoyingcishu", "AeCnt", "AE count", "anode effects"),
        ),
        Indicator(
            "metal_level", "mm", (50, 800), "last", 0,
            ("铝水平", "lvshp", "lvshuiping", "LSP", "aluminum level", "metal height", "aluminium level",
             "铝液水平", "铝液高度"),
            paper_range=(225, 260), holds_days=3, other_units=(("cm", 10),),
        ),
        Indicator(
            "bath_level", "mm", (50, 800), "last", 0,
            ("电解质水平", "dianjzhshp", "dianjiezhishuiping", "DJZSP", "electrolyte level", "bath height",
             "电解质高度"),
            paper_range=(150, 240), holds_days=3, other_units=(("cm", 10),),
        ),
        Indicator(
            "overfeed_count", "", (0, 5000), "sum", 0,
            ("过量次数", "guolxlcsh", "guoliangcishu", "overfeeds"),
        ),
        Indicator(
            "underfeed_count", "", (0, 5000), "sum", 0,
            ("欠量次数", "qianlxlcsh", "qianliangcishu", "underfeeds"),
        ),
        Indicator(
            "molecular_ratio", "", (1.7, 3.8), "last", 2,
            ("分子比", "fenzb", "fenzibi", "FZB", "bath ratio", "cryolite ratio", "molar ratio", "ratio"),
            paper_range=(2.30, 2.54), holds_days=7, other_units=(("weight", 2),),
        ),
        Indicator(
            "temperature", "°C", (800, 1100), "last", 0,
            ("电解温度", "wend", "wendu", "dianjiewendu", "DJWD", "bath temperature", "bath temp", "temp",
             "温度", "槽温"),
            paper_range=(916, 929), holds_days=3,
        ),
    )
}  # fmt: skip

INDICATOR_NAMES = list(INDICATORS)
SHOWN_ORDER = sorted(
    INDICATORS, key=lambda name: (name != "temperature", name != "molecular_ratio", not INDICATORS[name].by_hand)
)
