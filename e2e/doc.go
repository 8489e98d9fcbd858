// Package e2e tests the built binary as users run it, on real Terraform and providers.
//
// Each script in testdata/TOPIC runs in a fresh directory with an empty home; see
// github.com/rogpeppe/go-internal/testscript for the language. A script fails if
// it leaves a process or a temporary file behind. Besides the usual ones it has:
//
//	$ENGINE                  terraform or tofu, the only one of the two on PATH
//	$TOOLS, $EXAMPLES        the fetched tools and the examples directory
//	[tofu]                   the condition that $ENGINE is tofu
//	[remote]                 the condition that the script's commands go through a server
//	exits CODE PROGRAM ...   exec, expecting this exit code
//	check [FILE] EXPR        assert an expr-lang expression over the JSON in stdout or FILE:
//	                         json is the whole (a list, for JSON lines), nodes its nodes by id, env the variables
//	capture NAME EXPR        set a variable to such an expression's value
//	instance DEP NODE        put the JSON of a node's first instance in stdout, and its id in $INSTANCE
//	replace FILE OLD NEW     replace text that must be there
//	expand FILE...           replace each @NAME@ by that variable
//	cptree FROM TO           copy a directory
//	pack ARCHIVE DIR         make a .zip or .tar.gz of a directory's content
//	serve DIR                serve a directory on loopback at $URL
//	registry DIR TOKEN       serve a module registry on loopback at the host $REGISTRY
//	postgres                 start PostgreSQL on loopback, and set $PGHOST, $PGPORT, $PGUSER and $PGPASSWORD
//	sharedstore [NAME=VALUE...]    set $TERRACE_STORE to a new schema in that PostgreSQL, with these parameters
//	pgctl stop|crash|start   end that PostgreSQL, or start it again on the same port
//	absent TEXT DIR...       assert that no file below the directories holds the text
//	providers                have $ENGINE find our shell and multiverse providers, and no others
//	gocache                  let scripts run Go programs without compiling the standard library
//	unrecorded TEXT          assert that no record in the store holds the text, even when decrypted
//	server [FLAG...]         start terrace server as the job "server", and set $SERVER and, the first time, $TOKEN
//	certificate              write cert.pem and key.pem, for loopback
//	remote                   have later commands talk to that server, started now if need be, with $TOKEN
//	request STATUS METHOD PATH [BODY|@FILE]   ask that server, with $TOKEN, and put the answer in stdout
//	receiver                 take webhooks below $RECEIVER/hook/, a line each in received.log and for "expect receiver"
//	page PATH                open a page of the manual, all of whose shell blocks the script must then run
//	block [-yes] [OLD=NEW...]      run its next shell block with placeholders filled in; -yes agrees to each question
//	save LANGUAGE FILE [OLD=NEW...]   write its next block in that language to a file
//	shown                    assert that stdout holds its next block of text
//	job CODE FILE JOB        run the shell steps of a GitHub Actions job, taking ${{ a.b }} from $a_b
//	await FILE               wait until a file exists
//	spawn [-tty] JOB PROGRAM ...   start a program, on a pseudo-terminal if asked
//	expect JOB PATTERN       wait until its output, after the last match, matches
//	send JOB TEXT            type a line
//	signal JOB NAME          send it a signal, such as INT
//	hangup JOB               close its terminal or its output pipe
//	reap JOB CODE            wait for its exit code (-1 for a signal), and put all its output in stdout
//
// Set TERRACE_TEST_BINARY to test a binary that is already built, and
// TERRACE_TEST_STORE=postgres to give each script a store in PostgreSQL. Those that
// look into the SQLite file, or need several stores, then fail.
//
// The console's tests drive chromium. Set TERRACE_TEST_SCREENSHOTS to a directory to keep
// pictures of each page there; docs/console.png is overview-light.png.
package e2e
