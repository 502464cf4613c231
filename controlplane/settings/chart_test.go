package settings

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func TestTheHelmChartKnowsEachSettingOfAnIssuer(t *testing.T) {
	schema, err := os.ReadFile("../../deploy/helm/tokengate/values.schema.json")
	require.NoError(t, err)
	assert.ElementsMatch(t, slices.Collect(maps.Keys(new(issuerEntry).fields())), gjson.GetBytes(schema, "definitions.issuer.propertyNames.enum").Value())
}
