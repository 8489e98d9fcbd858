package checker

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/terraform/generate"
)

func tflint(c Check) (Verdict, error) {
	text := []byte(c.Config.Get("config").Text())
	downloads := false
	for _, item := range c.Config.Get("config").Items() {
		block := []byte(item.Text() + "\n")
		if item.Kind() == value.KindMap {
			var err error
			if block, err = generate.Block(item.Get("type_name").Text(), item.Get("option_name").Text(), item.Get("option_value")); err != nil {
				return Verdict{}, fmt.Errorf("tflint_config: %w", err)
			}
		}
		text = append(text, block...)
		downloads = downloads || !item.Get("option_value", "source").IsEmpty() || strings.Contains(item.Text(), "source")
	}
	args, err := c.withFile([]string{"--no-color"}, "--config", "tflint.hcl", text)
	if err == nil && downloads {
		_, err = c.run(append([]string{"--init"}, args...))
	}
	if err != nil {
		return Verdict{}, err
	}
	report, err := c.runWithFlags(append(args, eachWith("--var-file", c.VariableFiles)...), "--", nil)
	return Verdict{Report: report}, err
}

func tfsec(c Check) (Verdict, error) {
	args, err := c.withFile([]string{".", "--no-color"}, "--config-file", "tfsec.json", c.configJSON())
	if err != nil {
		return Verdict{}, err
	}
	report, err := c.runWithFlags(append(args, eachWith("--tfvars-file", c.VariableFiles)...), "--", nil)
	return Verdict{Report: report}, err
}

// terratag edits the module's files in place.
func terratag(c Check) (Verdict, error) {
	tags := c.Config.Get("tags")
	if tags.Len() == 0 || tags.HasSensitive() {
		return Verdict{}, errors.New("terratag_config needs tags, and no secret among them, since they go on a command line")
	}
	report, err := c.runWithFlags([]string{"-dir=.", "-rename=false", "-tags=" + string(tags.JSON())}, "-", nil)
	return Verdict{Report: report}, err
}

func infracost(c Check) (Verdict, error) {
	plan, err := c.PlanJSON()
	if err != nil {
		return Verdict{}, err
	}
	env := []string{"INFRACOST_SKIP_UPDATE_CHECK=true"}
	if key := c.Config.Get("api_key"); !key.IsEmpty() {
		env = append(env, "INFRACOST_API_KEY="+key.Text())
	}
	breakdown, err := c.runWithFlags([]string{"breakdown", "--path=" + plan, "--format=json", "--no-color"}, "--", nil, env...)
	if err != nil {
		return Verdict{}, err
	}
	costs, err := value.ParseJSON([]byte(breakdown))
	if err != nil {
		return Verdict{}, fmt.Errorf("cannot read infracost's breakdown: %w", err)
	}
	args, err := c.withFile([]string{"output", "--format=table", "--show-skipped", "--no-color"}, "--path", "infracost.json", []byte(breakdown))
	if err != nil {
		return Verdict{}, err
	}
	table, err := c.run(args, env...)
	return Verdict{table, value.Map().With("infracost", costs).With("plain_text_infracost", value.String(table))}, err
}

func opa(c Check) (Verdict, error) {
	decision := cmp.Or(c.Decision, "terraform/deny")
	args, err := c.withFile([]string{"exec", "--decision=" + decision}, "--config-file", "opa.json", c.configJSON())
	if err != nil {
		return Verdict{}, err
	}
	for _, bundle := range c.Config.Get("policy_bundles").Items() {
		dir, err := c.Fetch(cmp.Or(bundle.Get("path").Text(), bundle.Text()))
		if err != nil {
			return Verdict{}, fmt.Errorf("policy_bundles: %w", err)
		}
		args = append(args, "--bundle="+dir)
	}
	plan, err := c.PlanJSON()
	if err != nil {
		return Verdict{}, err
	}
	output, err := c.runWithFlags(args, "--", []string{plan})
	if err != nil {
		return Verdict{}, err
	}
	results, err := value.ParseJSON([]byte(output))
	if err != nil {
		return Verdict{}, fmt.Errorf("cannot read OPA's answer: %w", err)
	}
	answer, _ := results.Get("result").Index(0)
	if objection := objectionIn(answer, decision); objection != "" {
		err = &Objection{c.Name, objection}
	}
	properties := value.Map().With("opa_evaluation_result", value.Bool(err == nil)).With("opa_evaluation_result_json", results)
	return Verdict{Properties: properties}, err
}

// objectionIn reads a decision, which lists violations unless it is an "allow". One that is undefined passes nothing.
func objectionIn(answer value.Value, decision string) string {
	result, defined := answer.Lookup("result")
	switch {
	case !defined:
		return "the decision " + decision + " has no value: " + cmp.Or(answer.Get("error", "message").Text(), "no policy defines it")
	case result.Kind() == value.KindBool && result.IsTrue() == strings.HasSuffix(decision, "allow"), result.IsEmpty():
		return ""
	case result.Kind() == value.KindList && result.Items()[0].Kind() == value.KindString:
		return strings.Join(result.Texts(), "\n")
	}
	return decision + " is " + result.String()
}
