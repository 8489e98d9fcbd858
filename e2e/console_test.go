package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const shopKey = "k3y-of-the-shop"

// TestConsole follows one estate through the console, by the keyboard, with real Terraform behind it.
func TestConsole(t *testing.T) {
	t.Parallel()
	b := newBrowser(newOperator(t, "terraform"))
	for _, step := range []func(*browser){
		logsIn, plans, approvesAndWatches, seesAndRepairsDrift, editsInputs, cancelsAPlan, declinesAndResumes,
		cancelsAWorkflow, restoresStates, keepsMarkupAsText, showsAViewerNoSecret,
	} {
		step(b)
	}
}

func logsIn(b *browser) {
	b.open("/approvals")
	b.see("h1", "Log in")
	b.until(`getComputedStyle(document.body).display == "grid"`)
	b.logIn("terrace_wrong")
	b.see("[role=alert]", "does not know the token")
	b.behold("login")
	b.logIn(b.token("platform", "operator"))
	b.see("main", "Nothing waits for approval")

	b.follow(".brand")
	b.see("main", "There are no deployments yet")
	b.behold("empty")
	// The browser complains of whatever this forbids, so no page can have an outside asset.
	policy, err := inPage[string](b, `fetch("/").then(answer => answer.headers.get("Content-Security-Policy"))`)
	if b.check(err); !strings.Contains(policy, "default-src 'none'") || strings.ContainsAny(strings.ReplaceAll(policy, "data:", ""), ":*.") {
		b.Errorf("the console may load from elsewhere: %q", policy)
	}
	b.run("blueprints", "upload", "console/shop/blueprint.yaml", "-b", "shop")
	for _, id := range []string{"prod", "staging"} {
		b.run("deployments", "create", id, "-b", "shop", "--labels", "env:"+id, "-i", "outside="+b.dir, "-i", "db_key="+shopKey)
	}
	b.see("#deployment-prod", "Not installed")

	const background = `getComputedStyle(document.body).backgroundColor`
	light, err := inPage[string](b, background)
	b.check(err)
	b.tick("#theme")
	b.follow("#deployment-prod a")
	b.until(background+` != %s`, light)
	b.tick("#theme")
	b.until(background+` == %s`, light)

	b.open("/deployments/prdo")
	b.see("[role=alert]", `did you mean "prod"`)
	b.behold("error")
}

func plans(b *browser) {
	b.open("/deployments/prod/plan")
	b.see("main", "No plan yet")
	b.follow("#plan")
	b.see("h2", "6 to add, 0 to change, 0 to destroy")
	b.see(".diff", "terraform_data.server[1]")
	b.behold("plan")
}

// answer waits for the run's next question, answers it, and returns it.
func (b *browser) answer(answer string) string {
	b.Helper()
	b.see("[id^=approval-] h2", "Apply this plan")
	question := b.text("[id^=approval-] h2")
	b.follow("button[value=" + answer + "]")
	return question
}

func approvesAndWatches(b *browser) {
	b.follow("#apply")
	b.follow("#confirm")
	b.see("[id^=approval-]", `terraform_data.subnet`)
	b.see("#sections .count", "1")
	b.follow(`#sections [href="/approvals"]`)
	b.behold("approvals")
	b.follow("#list .button")
	if question := b.answer("approve"); question != "Apply this plan to network?" {
		b.Fatalf("the first question is %q", question)
	}
	b.answer("approve")
	b.see("[id^=approval-]", "create")
	b.behold("approval")
	b.answer("approve")

	// What arrives must not disturb someone who is typing, or reading further up.
	b.see("#lines", "connecting with (sensitive)")
	b.fill("[name=q]", "i")
	b.until(`location.search == "?q=i"`)
	b.write("speak", "")
	b.see("#lines", "waiting for the replicas")
	b.until(`document.activeElement.name == "q" && document.activeElement.value == "i"`)
	b.until(`lines.children.length == 500 && lines.scrollTop > 0`)
	b.until(`(lines.scrollTop = 40, window.first = lines.firstChild)`)
	b.write("verdict", "0")
	b.see("[id^=approval-]", "Apply this plan to app?")
	b.until(`lines.scrollTop == 40 && lines.firstChild == first`)
	b.follow("#earlier")
	b.see("#lines", "migrated table 1")

	b.open("/deployments/prod")
	b.see(".node.warn", "app: Needs approval")
	b.follow("[id^=waiting-] a")
	b.answer("approve")
	b.answer("approve")
	b.see("#heading", "Completed")
	b.see("#result", "+6")
	b.see("#answered", "by platform")
	b.behold("run")
	if page := readFile(b.T, b.path("index.html")); page != "served from 10.0.1.0/24" {
		b.Fatalf("the page is %q", page)
	}
}

func seesAndRepairsDrift(b *browser) {
	b.run("deployments", "watch", "staging", "--every", "1h")
	b.run("deployments", "schedule", "create", "prod", "check_status", "-n", "nightly", "--since", "+1d", "--recurrence", "1d")
	b.open("/deployments/prod")
	b.see("#schedules", "nightly")
	b.see("#below", "db.internal:5432")
	b.write("record.json", `{"name": "shop.example.com", "ttl": 60, "signed_with": "a-newer-secret"}`)
	b.check(os.Remove(b.path("index.html")))
	// The page follows a command that the server knows nothing of.
	if code := b.wait(b.start("drift", "-d", "prod")); code != 2 {
		b.Fatalf("drift gave %d:\n%s", code, b.output)
	}
	b.see(".node.warn", "dns: Drifted")
	b.see(".node.ok", "network: In sync")
	b.see("#drifted", "2 nodes changed outside")
	b.behold("overview")

	b.follow(".brand")
	b.see("#deployment-prod", "Drifted")
	b.behold("deployments")
	b.follow(`.tile[href$=drift]`)
	b.seeNo("#deployment-staging")
	b.open("/deployments/prod/nodes?q=drifted")
	b.behold("nodes")
	b.follow("[id^=node-site] a")
	b.see("#resources", "Drifted")
	b.see("#data", "data.local_file.source")
	b.follow(`#dependents a`)
	b.see("#drift", `"300" → "60"`)
	b.see("#drift", `(sensitive) → (sensitive)`)
	b.behold("node")

	b.follow("#repair")
	b.behold("question")
	b.follow("#confirm")
	b.see("#result", "Its drift was repaired")
	if _, err := os.Stat(b.path("index.html")); err == nil || !strings.Contains(readFile(b.T, b.path("record.json")), "300") {
		b.Fatal("a repair of dns must mend it, and nothing else")
	}
	b.open("/deployments/prod")
	b.follow("#repair")
	b.follow("#confirm")
	b.see("#heading", "Completed")
	readFile(b.T, b.path("index.html"))
	b.open("/deployments/prod")
	b.see("#heading .status", "In sync")
	b.open("/deployments/staging")
	b.see("#schedules", "Every 1h; only reports")
}

func editsInputs(b *browser) {
	b.open("/deployments/prod/inputs")
	b.fill(`[name="value.replicas"]`, "many")
	b.fill(`[name="value.version"]`, "1.20")
	b.follow("#save")
	b.see("[role=alert]", "replicas")
	b.behold("inputs")
	b.fill(`[name="value.replicas"]`, "1")
	b.fill(`[name="value.db_key"]`, "(sensitive)")
	b.follow("#save")
	b.see("[role=alert]", "only stands in for a secret")
	b.fill(`[name="value.db_key"]`, "")
	// What someone else stores meanwhile is not put back.
	b.run("deployments", "set-inputs", "prod", "-i", "backups=false")
	b.follow("#save")
	b.see("#saved", "saved")
	var inputs map[string]any
	b.query(&inputs, "deployments", "inputs", "prod", "--show-sensitive")
	got := fmt.Sprintf("%#v %#v %#v %#v %#v", inputs["replicas"], inputs["version"], inputs["backups"], inputs["db_key"], inputs["banner"])
	if want := fmt.Sprintf(`1 "1.20" false %q "\nWelcome\nto the shop\n"`, shopKey); got != want {
		b.Fatalf("the inputs are %s, want %s", got, want)
	}
	b.open("/deployments/prod/plan")
	b.see("#stale", "since this plan was made")
}

// cancelsAPlan has a read script wait on a pipe. The next apply can begin only if the plan has let go.
func cancelsAPlan(b *browser) {
	b.check(os.Rename(b.path("record.json"), b.path("aside")))
	b.check(syscall.Mkfifo(b.path("record.json"), 0o600))
	b.follow("#plan")
	b.see("#planning", "5 of 6 nodes")
	b.behold("planning")
	b.follow("#cancel")
	b.see("main", "No plan yet")
	b.check(os.Rename(b.path("aside"), b.path("record.json")))
}

func declinesAndResumes(b *browser) {
	b.follow("#apply")
	b.follow("#confirm")
	b.see("[id^=approval-]", "destroys 1 resource")
	b.behold("destructive")
	b.until(`document.querySelector("[id^=approval-] form").noValidate = true`)
	b.answer("approve")
	b.see("[role=alert]", "This plan destroys something")
	b.follow("main .button")
	b.follow("#list .button")
	b.answer("decline")
	b.see("#failure", "declined")
	b.behold("declined")
	b.follow("#resume")
	b.follow("#confirm")
	b.tick("[name=understood]")
	b.answer("approve")
	b.see("#heading", "Completed")
	b.open("/deployments/prod")
	b.follow(".node[id^=node-app]")
	b.see("#groups", "servers\n1")
	b.see("#outputs", "web-0")
}

func cancelsAWorkflow(b *browser) {
	b.write("verdict", "")
	b.open("/deployments/prod/workflows")
	b.behold("workflows")
	b.follow(`[href$="/execute_operation"]`)
	b.fill(`[name="value.operation"]`, "admin.migrate")
	b.fill(`[name="value.node_ids"]`, `["migrations"]`)
	b.tick("[name=understood]")
	b.behold("workflow")
	b.follow("#start")
	b.see("#lines", "connecting with")
	b.open("/deployments/prod")
	b.see(".node.busy", "migrations: migrate")
	b.behold("running")
	b.follow("#running a")
	b.follow("#cancel")
	b.tick("[value=force_cancelling]")
	b.follow("#confirm")
	b.see("#heading", "Cancelled")
	b.open("/runs")
	b.see("#list", "platform")
	b.behold("runs")
}

// fetch returns what the browser gets from an address, as its status and its text.
func (b *browser) fetch(address, options string) string {
	b.Helper()
	answer, err := inPage[string](b, script(`fetch(%s, `, address)+options+`).then(async r => r.status + " " + await r.text())`)
	b.check(err)
	return answer
}

func restoresStates(b *browser) {
	b.open("/deployments/prod/states")
	b.behold("states")
	address, err := inPage[string](b, `document.querySelector("#list [href$=restore]").nextElementSibling.href`)
	if b.check(err); !strings.Contains(b.fetch(address, "{}"), "web-1") {
		b.Fatalf("the older state of app is %s", b.fetch(address, "{}"))
	}
	b.follow("#list [href$=restore]")
	b.follow("#confirm")
	b.see("#heading", "Completed")
	if b.run("state", "pull", "-d", "prod", "app"); !strings.Contains(b.output, "web-1") {
		b.Fatalf("the restored state is %s", b.output)
	}

	for serial := range 2 {
		state := fmt.Sprintf(`{"version": 4, "serial": %d, "lineage": "<intruder>", "outputs": {"key": {"value": "%s-%[1]d"}}}`, serial, shopKey)
		if answer := b.fetch("/state/team/dns", script(`{method: "POST", body: %s, headers: {Authorization: %s}}`, state, "Bearer "+b.admin)); answer[0] != '2' {
			b.Fatal(answer)
		}
	}
	b.open("/states")
	b.follow("#list th a")
	b.behold("named")
	b.follow("#list [href$=restore]")
	b.follow("#confirm")
	b.see("#list tbody tr:first-child", "platform")
	if state := b.fetch("/states/team%2Fdns/3", "{}"); !strings.Contains(state, shopKey+"-0") {
		b.Fatalf("the restored state is %s", state)
	}
}

// crawl reads every page that links lead to. None may fail, show a secret or have a forbidden element.
func (b *browser) crawl(forbidden string) {
	b.Helper()
	found, err := inPage[struct{ Faults, Pages []string }](b, script(`(async (forbidden, secret) => {
		const pages = new Set(["/"]), faults = [];
		for (const address of pages) {
			const answer = await fetch(address), text = await answer.text();
			if (!answer.ok) faults.push(address + " gives " + answer.status);
			const isState = /\/states\/.*\d$/.test(address);
			if (!isState && (text.includes(secret) || text.includes("a-newer-secret"))) faults.push(address + " shows a secret");
			if (!answer.headers.get("Content-Type").includes("html")) continue;
			const page = new DOMParser().parseFromString(text, "text/html");
			for (const element of page.querySelectorAll(forbidden)) faults.push(address + " has " + element.outerHTML.slice(0, 200));
			for (const link of page.querySelectorAll("a[href^='/']")) pages.add(link.getAttribute("href").split("#")[0]);
		}
		return {Faults: faults, Pages: [...pages]};
	})(%s, %s)`, forbidden, shopKey))
	if b.check(err); len(found.Faults) > 0 || len(found.Pages) < 50 {
		b.Fatalf("in %d pages:\n%s", len(found.Pages), strings.Join(found.Faults, "\n"))
	}
}

func keepsMarkupAsText(b *browser) {
	const markup = `"'></textarea></title></svg><intruder>&amp;`
	b.run("blueprints", "upload", "console/markup/blueprint.yaml", "-b", "markup")
	b.run("deployments", "create", "markup", "-b", "markup")
	b.open("/deployments/markup")
	b.follow("#plan")
	b.see(".diff", "<intruder>")
	b.follow("#apply")
	b.follow("#confirm")
	b.answer("approve")
	b.see("#failure", markup)
	b.see("#lines", markup)
	b.behold("failed")
	b.open("/deployments/markup")
	b.see("#below", markup)
	b.see(".node.bad", "talker: Failed")
	b.follow(".node")
	b.see("h1", `"><intruder>/..?a=b#c`)
	b.open("/deployments/markup/inputs")
	b.until(`document.querySelector('[name="value.<intruder>"]').value == %s`, markup)
	b.crawl("intruder, [style], style, script:not([src])")
}

func showsAViewerNoSecret(b *browser) {
	b.open("/deployments/staging")
	b.follow("#apply")
	b.follow("#confirm")
	b.see("[id^=approval-]", "Approve")
	b.follow("#logout")
	b.open("/assets/console.css")
	b.see("h1", "Log in")
	b.open("/login")
	// No run has yet seen the key of this one.
	b.run("deployments", "create", "untried", "-b", "shop", "-i", "outside="+b.dir, "-i", "db_key="+shopKey)
	b.logIn(b.token("auditor", "viewer"))
	b.crawl("intruder, main form[method=post], .danger, .primary")
	for address, method := range map[string]string{"/deployments/prod/states/1": "GET", "/states/team%2Fdns/1": "GET", "/deployments/prod/repair": "POST"} {
		if answer := b.fetch(address, script(`{method: %s}`, method)); !strings.HasPrefix(answer, "403") {
			b.Errorf("%s %s gives a viewer %.100s", method, address, answer)
		}
	}
	b.follow("#deployment-staging [href^='/runs']")
	b.see("[id^=approval-]", "An operator can approve")
	b.behold("viewer")
	b.run("tokens", "revoke", "auditor")
	b.see("h1", "Log in")
}

// TestConsoleWithThreeHundredNodes finds its way in a large graph.
func TestConsoleWithThreeHundredNodes(t *testing.T) {
	t.Parallel()
	b := newBrowser(newOperator(t, "terraform"))
	b.write("large/blueprint.yaml", largeEstate(b.dir))
	b.run("apply", "large/blueprint.yaml", "-d", "platform", "--auto-approve")
	b.write("team-07-database", "")
	b.wait(b.start("drift", "-d", "platform"))
	b.open("/deployments/platform")
	b.logIn(b.admin)
	b.until(`document.querySelectorAll(".node").length == 300 && document.querySelectorAll(".node.warn").length == 1`)
	b.behold("large")
	b.tick("#zoom-fit")
	b.until(`canvas.scrollWidth <= canvas.clientWidth && canvas.scrollHeight <= canvas.clientHeight`)
	b.behold("large-whole")

	const inView = `(box => box.width > 130 && box.left > 0 && box.right < innerWidth && box.top > canvas.getBoundingClientRect().top &&
		box.bottom < canvas.getBoundingClientRect().bottom)(document.querySelector(%s).getBoundingClientRect())`
	b.search("drifted")
	b.see("#found", "1 found")
	b.until(inView, ".node.warn")
	b.focus("#canvas")
	b.press(kb.ArrowRight)
	b.until(`document.activeElement.matches(".node.warn") && document.querySelectorAll(".edge[data-ui]").length == 3`)
	b.behold("large-found")

	// A change in the store moves neither the view nor the focus.
	b.until(`window.view = [canvas.scrollLeft, canvas.scrollTop, canvas.scrollWidth].join()`)
	b.write("team-30-cache", "")
	b.wait(b.start("drift", "-d", "platform", "--node-ids", "team-30-cache"))
	b.see("#found", "2 found")
	b.until(`view == [canvas.scrollLeft, canvas.scrollTop, canvas.scrollWidth].join()`)
	usesTheMouse(b)
	b.focus(".node.warn")
	b.press(kb.ArrowRight + "\r")
	b.see("h1", "team-07-")
	b.see("#dependencies", "team-07-database")

	b.open("/deployments/platform/nodes")
	b.search("team-12")
	b.see("#list h2", "7 nodes of 300")
	b.open("/deployments/platform/runs")
	b.follow("#list tr:last-child a")
	b.until(`document.querySelectorAll("#timeline tbody tr").length == 300`)
	b.behold("large-run")
}

// usesTheMouse drags the graph by a node, which must not open it, and zooms.
func usesTheMouse(b *browser) {
	at, err := inPage[struct{ X, Y float64 }](b, `(window.scrolled = canvas.scrollTop, window.width = canvas.scrollHeight,
		(box => ({X: box.left + 20, Y: box.top + 20}))(document.querySelector(".node.warn").getBoundingClientRect()))`)
	b.check(err)
	b.do(
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X, at.Y),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, at.X, at.Y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X, at.Y-60, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, at.X, at.Y-60, chromedp.ButtonLeft, chromedp.ClickCount(1)),
	)
	b.until(`Math.abs(canvas.scrollTop - scrolled - 60) < 2`)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseWheel, at.X, at.Y, chromedp.ButtonModifiers(kb.ModifierCtrl),
		func(wheel *input.DispatchMouseEventParams) { wheel.DeltaX, wheel.DeltaY = 1, -100 }))
	b.until(`canvas.scrollHeight > 1.2 * width`)
}

func (b *browser) search(text string) {
	b.Helper()
	b.press("/")
	b.until(`document.activeElement.type == "search"`)
	b.fill(":focus", text)
}

// largeEstate has 42 teams of 7 nodes in 5 regions. A node has drifted if dir has a file of its name.
func largeEstate(dir string) string {
	var text strings.Builder
	text.WriteString("tosca_definitions_version: terrace_1_0\nnode_templates:\n")
	add := func(name string, targets ...string) {
		read := fmt.Sprintf(`[ -e %s/%s ] && echo '{"size": 9}' || echo '{"size": 1}'`, dir, name)
		fmt.Fprintf(&text, "  %s:\n    type: shell.Script\n    properties: {lifecycle_commands: {create: %q, read: %[2]q, delete: 'true'}}\n", name, read)
		for at, target := range targets {
			if at == 0 {
				text.WriteString("    relationships:\n")
			}
			fmt.Fprintf(&text, "      - {type: cloudify.relationships.depends_on, target: %s}\n", target)
		}
	}
	add("account")
	for region := range 5 {
		add(fmt.Sprint("region-", region), "account")
	}
	random := rand.New(rand.NewPCG(3, 4))
	for team := range 42 {
		own := func(part string) string { return fmt.Sprintf("team-%02d-%s", team, part) }
		add(own("network"), fmt.Sprint("region-", random.IntN(5)))
		add(own("database"), own("network"))
		add(own("cache"), own("network"))
		add(own("api"), own("database"), own("cache"))
		add(own("worker"), own("database"))
		add(own("dns"), own("api"))
		add(own("alarms"), own("api"), own("worker"))
	}
	return text.String()
}
