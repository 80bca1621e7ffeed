"""A moderator's day, in a real browser against real Kafka, with the example receiver as the site."""

import json

import pytest
from harness.desk import Receiver, dump, verdict
from harness.site import until

MARKUP = "<img src=x onerror=alert(1)> 😂 the build broke again, you idiot"
RAID = "join the best server ever made, free gifts for all who come today"
KEYS = {"moderator_keys": "m1:one,m2:two"}


def signed_in(browser, desk, key, requested, width):
    page = browser.new_page(viewport={"width": width, "height": 740})
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: requested.append(str(error)))
    page.goto(desk.url)
    page.get_by_label("Your key").fill(key)
    page.keyboard.press("Enter")
    return page


@pytest.fixture
def day(site, new_database, tmp_path):
    site.workers.append(receiver := Receiver(tmp_path))
    site.settings |= {"desk_db": new_database(), "author_field": "author", **receiver.settings, **KEYS}
    site.worker("all", wait=False)
    held = [verdict(f"raid{n}", "review", n, f"{RAID} {n}", "copies", author=f"bot{n}") for n in range(2, 7)]
    held += [verdict("ticket", "review", 1, "two tickets, pay first"), verdict("cry", "review", 9, rule="self_harm")]
    for message in held:
        site.produce(message, to="moderated", key=message["id"])
    site.produce({"id": "appeal", "text": MARKUP, "author": "u17"}, key="appeal")
    site.produce({"id": "missed", "text": "lovely tea", "author": "u17"})
    desk = site.desk()
    site.records("rewrites", 1)
    until(lambda: len(receiver.states()) == 8 and len(site.poll("moderated")) == 9)
    return desk, receiver


def test_queue_is_worked_to_empty_an_appeal_is_upheld_and_an_author_is_erased(site, day, browser, tmp_path):
    from playwright.sync_api import expect

    (desk, receiver), requested = day, []
    page, colleague = signed_in(browser, desk, "one", requested, 360), signed_in(browser, desk, "two", requested, 900)
    selected, status = page.locator(".selected"), page.get_by_role("status")

    def press(key, view=page):
        view.wait_for_function("() => performance.now() - selectedAt > READING_MS")  # as a person would read first
        view.keyboard.press(key)

    for view in (page, colleague):
        expect(view.locator("#count")).to_have_text("7 waiting")
        expect(view.locator(".selected")).to_contain_text("may be thinking of hurting themselves")
    press("n")
    page.keyboard.type("wrote to them, and will ask again\n")
    press("a")
    expect(selected).to_contain_text("two tickets")
    press("r", colleague)
    expect(colleague.get_by_role("status")).to_contain_text("Allowed by m1 meanwhile, so nothing was done")
    press("a")
    expect(page.locator("#count")).to_have_text("5 waiting")
    press("u")
    expect(page.locator("#count")).to_have_text("6 waiting")
    expect(selected).to_contain_text("two tickets")
    press("r")
    expect(selected).to_contain_text("Remove with 4 copies")
    page.screenshot(path=tmp_path / "queue.png")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    press("x")
    expect(page.locator("#count")).to_have_text("Nothing is waiting")

    assert receiver.states()["appeal"] == "hidden"
    press("/")
    page.keyboard.type("appeal\n")
    expect(selected.locator("mark")).to_have_text("idiot")
    expect(selected).to_contain_text(MARKUP)
    expect(selected).to_contain_text("This author's posts: 1 flagged by the model")
    assert page.locator("img").count() == 0
    press("b")
    assert "blur" in selected.locator(".text").first.evaluate("text => getComputedStyle(text).filter")
    press("a")
    expect(selected).to_contain_text("Allowed by m1")
    press("/")
    page.keyboard.type("missed\n")  # the desk has not kept it, since it was allowed
    expect(selected).to_contain_text("lovely tea")
    press("r")
    expect(selected).to_contain_text("Removed by m1")
    hidden = dict.fromkeys(["ticket", "missed", *(f"raid{n}" for n in range(2, 7))], "hidden")
    until(lambda: receiver.states() == {"cry": "shown", "appeal": "shown"} | hidden)
    upheld = {"decision": "allow", "by": "moderator", "moderator": "m1"}
    until(lambda: site.outcomes().get("appeal", {}).items() >= upheld.items())
    assert all(json.loads(record.value())["verdict_id"] for record in site.records("feedback", 11))
    page.get_by_role("button", name="Log").click()
    expect(page.get_by_role("row").last).to_contain_text("m1Allowedcrywrote to them")

    assert b"the build broke again" in dump(site.settings["desk_db"])
    assert "The desk has deleted them" in site.run("erase", "--author", "u17").stdout
    assert not any(words in dump(site.settings["desk_db"]) for words in (b"the build broke again", b"lovely tea"))
    page.get_by_label("Post id").fill("appeal")
    press("Enter")
    expect(status).to_contain_text("No post has that id")
    until(lambda: receiver.states()["appeal"] == receiver.states()["missed"] == "deleted")
    until(lambda: site.outcomes()["appeal"] is None)
    assert all(url.startswith(desk.url) for url in requested) and "build broke" not in desk.log.read_text()
