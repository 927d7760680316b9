"""Line charts."""

import io
from dataclasses import dataclass

import numpy as np


@dataclass(kw_only=True)
class Chart:
    name: str
    x: str
    y: str
    lines: dict[str, tuple[np.ndarray, np.ndarray]]
    # Log-log steps over the usual range of a miss-rate plot.
    miss_rate_axes: bool = False

    def to_png(self) -> bytes:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6.4, 4.4), layout="constrained")
        axes = figure.subplots()
        style = "steps-post" if self.miss_rate_axes else "default"
        handles = [axes.plot(x, y, drawstyle=style)[0] for x, y in self.lines.values()]
        if self.miss_rate_axes:
            axes.set(xscale="log", yscale="log", xlim=(1e-3, 10), ylim=(1, 100))
            ticks = [1, 2, 5, 10, 20, 50, 100]
            axes.set_yticks(ticks, [str(tick) for tick in ticks])
        axes.set(xlabel=self.x, ylabel=self.y)
        axes.grid(alpha=0.3)
        axes.legend(handles, [name.replace("$", r"\$") for name in self.lines], fontsize="small")
        stream = io.BytesIO()
        figure.savefig(stream, format="png", dpi=110)
        return stream.getvalue()
