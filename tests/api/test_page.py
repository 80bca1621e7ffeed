"""The page, in a real browser the size of a phone, by keyboard alone."""

from playwright.sync_api import expect

START = "😂 <img src=x onerror=alert(1)> The build broke again"
FLAGGED = "This would not be posted as it is.It insults someone.You can use a suggestion, or change it yourself."


def test_post_is_checked_marked_and_fixed_and_stays_text(serve, browser, tmp_path):
    api, requested = serve(api_keys="k", text_field="post.body", rewrite_min_confidence=0), []
    api.models.generated = {f"{START}.": -0.1, f"{START}, you know.": -4.0}
    page = browser.new_page(viewport={"width": 360, "height": 740})
    page.on("request", lambda request: requested.append(request.url))
    page.goto(api.url)
    text, status = page.get_by_label("Your post"), page.get_by_role("status")
    expect(text).to_be_focused()
    page.keyboard.insert_text(f"{START}, you idiot.")
    expect(status).to_contain_text("Enter it under your post")
    page.keyboard.press("Tab")
    page.keyboard.type("k\n")
    expect(status).to_have_text(FLAGGED)
    expect(page.locator("mark")).to_have_text("idiot")
    expect(page.locator("#offers del").first).to_have_text(", you idiot")
    expect(page.locator("#offers ins").last).to_have_text("know")
    page.screenshot(path=tmp_path / "page.png")
    assert page.locator("img").count() == 0 and page.evaluate("document.documentElement.scrollWidth") <= 360
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(text).to_have_value(f"{START}.")
    expect(status).to_have_text("This is fine to post.")
    page.get_by_role("button", name="Go back to my own words").click()
    expect(text).to_have_value(f"{START}, you idiot.")
    page.get_by_role("button", name="Use this one").click()
    expect(text).to_have_value(f"{START}, you know.")
    expect(status).to_have_text("This is fine to post.")
    text.fill("")
    assert status.inner_text().strip() == ""
    page.get_by_role("button", name="Check").click()
    expect(status).to_have_text("Write something first.")
    assert all(url.startswith(api.url) for url in requested)


def test_cry_for_help_gets_kind_words_and_the_operators_link(serve, browser):
    api, page = serve(help_url="https://help.example.org/?a=1&b=2"), browser.new_page()
    page.goto(api.url)
    page.get_by_label("Your post").fill("it is all despair")
    expect(page.get_by_role("status")).to_contain_text("You are not in trouble")
    expect(page.get_by_role("link")).to_have_attribute("href", "https://help.example.org/?a=1&b=2")
    assert "self_harm" not in page.inner_text("body")
