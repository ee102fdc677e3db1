from playwright.sync_api import expect


def test_a_schedule_starts_in_the_browsers_zone_and_a_webhook_is_tested(page, overview, serve, request):
    session = page.context.new_cdp_session(page)
    request.addfinalizer(session.detach)  # which ends the override
    session.send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
    page.goto(f"{overview}schedules/new/")
    expect(page.get_by_label("On", exact=True)).to_be_hidden()
    page.get_by_label("How often").select_option("weekly")
    page.get_by_label("On", exact=True).select_option(label="Friday")
    page.get_by_role("button", name="Save schedule").click()
    schedules = page.get_by_role("region", name="Automatic runs")
    expect(schedules).to_contain_text("Every Friday at 06:00 (Asia/")
    expect(schedules.locator("time")).to_contain_text("6:00")

    receiver = serve(lambda request: "ok")
    schedules.get_by_role("link", name="Notifications").click()
    page.get_by_label("Address").fill(f"{receiver.url}/hook")
    page.get_by_role("button", name="Add webhook").click()
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_text("Delivered")).to_be_visible()
    assert receiver.requests[0].json["type"] == "webhook.test"
