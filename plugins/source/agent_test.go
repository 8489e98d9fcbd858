package source

import (
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"
)

func listen(t *testing.T, network, address string, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go func() {
				defer connection.Close()
				serve(connection)
			}()
		}
	}()
	return listener.Addr().String()
}

// uploadPack answers each command of an SSH connection with one repository.
func uploadPack(connection net.Conn, config *ssh.ServerConfig, repository string) {
	_, sessions, requests, err := ssh.NewServerConn(connection, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for session := range sessions {
		channel, requests, err := session.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			if _ = request.Reply(true, nil); request.Type == "exec" {
				git := exec.Command("git", "upload-pack", repository)
				input, _ := git.StdinPipe() // a failure here fails the clone
				go func() { _, _ = io.Copy(input, channel) }()
				git.Stdout = channel
				_ = git.Run()
				_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
				channel.Close()
			}
		}
	}
}

func TestGitLogsInWithTheSSHAgent(t *testing.T) {
	root, _, _ := repositories(t)
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		if !slices.Equal(offered.Marshal(), signer.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return new(ssh.Permissions), nil
	}}
	config.AddHostKey(signer)
	host := listen(t, "tcp", "127.0.0.1:0", func(c net.Conn) { uploadPack(c, config, filepath.Join(root, "lib.git")) })

	dir, err := os.MkdirTemp("/tmp", "agent") // a socket's path must be short
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	keyring, known := agent.NewKeyring(), filepath.Join(dir, "known")
	must(t, os.WriteFile(known, []byte(knownhosts.Line([]string{host}, signer.PublicKey())+"\n"), 0o600))
	t.Setenv("SSH_AUTH_SOCK", listen(t, "unix", filepath.Join(dir, "socket"), func(c net.Conn) { _ = agent.ServeAgent(keyring, c) }))
	t.Setenv("GIT_SSH_COMMAND", "ssh -F /dev/null -o IdentityFile=none -o UserKnownHostsFile="+known)

	location := Location{Address: "ssh://git@" + host + "/lib.git"}
	refused(t, location, "Permission denied")
	must(t, keyring.Add(agent.AddedKey{PrivateKey: key}))
	fetched(t, "", location, files{"lib.tf": "lib"}, "")
}
