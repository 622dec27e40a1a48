"""Milliseconds from a slider's move to the repainted picture, measured inside Chromium."""

import numpy as np
from playwright.sync_api import Locator

from book._ext.chaosbook.chromium import SETTLED, chromium
from tests.browser.drivers import PAGES, SITE, jupyterlab, page_weight, served

WARM_UP_MOVES = 3

# Both live versions compute the same thing, and draw the same two panels.
SET_UP = """
import ipywidgets, matplotlib.pyplot as plt, numpy as np
import chaosnb as cn

cn.use_style()
%config InlineBackend.figure_formats = ["png"]  # the default: high resolution would slow `interact`
gammas = np.linspace(0, 0.9, 46).round(2)

def compute(gamma):
    x, y = cn.driven_baker(2000, gamma=gamma, rng=0)
    model = cn.KernelCCA(sigma=0.1, kappa=0.1).fit(x, y)
    u, v = (w[:, 0] / w[:, 0].std() for w in model.transform(x, y))
    return x[:, 0], y[:, 0], u, v, model.rho_

def view(fig):
    left, right = fig.subplots(1, 2)
    left.set(xlim=(0, 1), ylim=(-6, 6), xlabel="$x_1$", ylabel="$y$")
    right.set(xlim=(-3, 3), ylim=(-3, 3), xlabel="$u$", ylabel="$v$")
    attractor, variates = (ax.plot([], [], ".", ms=2)[0] for ax in (left, right))

    def update(gamma):
        x1, y, u, v, rho = compute(gamma)
        attractor.set_data(x1, y)
        variates.set_data(u, v)
        return attractor, variates, right.set_title(f"ρ = {rho:.3f}")

    return update
"""
EXPLORE = 'cn.explore(view, gamma=cn.Slider(gammas, label="γ"))'
INTERACT = """
@ipywidgets.interact(gamma=ipywidgets.SelectionSlider(options=gammas.tolist()))
def draw(gamma):
    view(plt.figure(layout="none"))(gamma)  # the style's layout engine would slow it too
    plt.show()
"""

# A timer set in an animation frame fires once that frame has been painted.
TIME_NEXT_MOVE = """(widget) => {
  window.nextMove = new Promise((resolve) => {
    let start;
    const next = {capture: true, once: true};
    widget.addEventListener("keydown", (key) => (start = key.timeStamp), next);
    widget.addEventListener("load", async ({target}) => {
      await target.decode();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    }, next);
  });
}"""
AWAIT_MOVE = """() => Promise.race([
  window.nextMove,
  new Promise((_, reject) => setTimeout(reject, 30000, new Error("The picture did not change."))),
])"""


def _time_key(widget: Locator, slider: Locator, key: str) -> float:
    widget.evaluate(TIME_NEXT_MOVE)
    slider.press(key)
    milliseconds = widget.page.evaluate(AWAIT_MOVE)
    widget.page.wait_for_timeout(100)  # each move starts from rest
    return milliseconds


def _time_live(cell: str, moves: int) -> list[float]:
    with jupyterlab() as lab, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        lab.run(page, [SET_UP, cell])
        widget = page.locator(".widget-vbox")
        widget.locator("img").wait_for()
        slider = widget.get_by_role("slider")
        # Up the slider's 45 steps, and back down if more moves are asked for.
        keys = [("ArrowRight", "ArrowLeft")[k // 45 % 2] for k in range(WARM_UP_MOVES + moves)]
        return [_time_key(widget, slider, key) for key in keys][WARM_UP_MOVES:]


def live_explorer(moves: int = 42) -> list[float]:
    """Time each move of γ in the paper's kernel CCA explorer, computation included."""
    return _time_live(EXPLORE, moves)


def live_interact(moves: int = 42) -> list[float]:
    """Time the same explorer written with ``interact`` and inline matplotlib."""
    return _time_live(INTERACT, moves)


def static_sliders(moves: int = 5) -> dict[str, list[float]]:
    """Time moves of each explorer's first slider on the built site, from the very first touch."""
    times: dict[str, list[float]] = {}
    with served(SITE) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        for name in PAGES:
            page.goto(url + name)
            page.evaluate(SETTLED)
            for widget in page.locator(".explorer:visible").all():
                widget.scroll_into_view_if_needed()
                page.wait_for_timeout(300)  # the scroll is painted before a hand can reach a key
                slider = widget.locator("input").first
                last, step = int(slider.get_attribute("max")), 1
                for _ in range(moves):
                    if not 0 <= int(slider.input_value()) + step <= last:
                        step = -step
                    key = "ArrowRight" if step > 0 else "ArrowLeft"
                    times.setdefault(name, []).append(_time_key(widget, slider, key))
    return times


def page_weights() -> dict[str, tuple[int, int]]:
    """Return each page's uncompressed bytes, sliders untouched: on opening, and read to the end."""
    weights = {}
    with served(SITE) as url, chromium() as browser:
        for name in PAGES:
            with browser.new_page(viewport={"width": 1280, "height": 900}) as page:
                opened = page_weight(page, url + name)
                weights[name] = opened, page_weight(page, url + name, scrolled=True)
    return weights


def main() -> None:
    """Print every measurement."""
    static = [time for times in static_sliders().values() for time in times]
    timings = {"explore": live_explorer(), "interact": live_interact(), "static": static}
    for name, times in timings.items():
        median, most, worst = np.percentile(times, [50, 95, 100])
        print(f"{name:10} median {median:4.0f} ms, 95% in {most:4.0f} ms, worst {worst:4.0f} ms")
    for name, (opened, read) in page_weights().items():
        print(f"{name:45} {opened / 1e6:.2f} MB opened, {read / 1e6:.2f} MB read to the end")


if __name__ == "__main__":
    main()
