package script

import "testing"

func TestPythonFindsOneManagerOnThisMachine(t *testing.T) {
	b := newBench(t, map[string]string{"s.py": `
from cloudify import ctx

[manager] = ctx.get_managers()
ctx.logger.info("%s %s %s", manager.private_ip, manager["networks"], hasattr(manager, "edition"))
`})
	b.prepare("s.py", "").run(t.Context()).printed("127.0.0.1 {'default': '127.0.0.1'} False")
}
