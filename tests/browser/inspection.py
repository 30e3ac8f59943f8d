"""What would shut someone out of a page: axe-core's graver faults, and sideways scrolling."""

from axe_playwright_python.base import AXE_SCRIPT

DESKTOP, PHONE = {"width": 1440, "height": 900}, {"width": 375, "height": 740}
LOOKS = [(DESKTOP, "light"), (PHONE, "dark")]

AXE = """async () => {
  // The page's own scripts hear of a new size before the next frame.
  await new Promise(requestAnimationFrame);
  // An item's actions are pale for a moment, while they take no answer.
  await Promise.allSettled(document.getAnimations().map(({ finished }) => finished));
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((at) => `${id}: ${at.target} ${at.failureSummary}`));
}"""
# Our pages scroll inside these boxes. A wide table or picture has a box of its own.
SIDEWAYS = """() => [...document.querySelectorAll("html, .scroll, .queue-scroll, .item, .actions")]
  .filter((box) => box.scrollWidth > box.clientWidth)
  .map((box) => `sideways: ${box.className || box.localName} is ${box.scrollWidth} px wide`)"""


def faults_in(page, name):
    """Leaves the page as it was found, at desktop width and light."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"() => {{ {AXE_SCRIPT} }}")
    faults = []
    for size, scheme in LOOKS:
        _show(page, size, scheme)
        found = page.evaluate(AXE) + page.evaluate(SIDEWAYS)
        faults += [f"{name}, {size['width']} px, {scheme}: {fault}" for fault in found]
    _show(page, DESKTOP, "light")
    return faults


def _show(page, size, scheme):
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=scheme)
    page.wait_for_function("(width) => innerWidth === width", arg=size["width"])
