<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rase-host eval: {{ subject }}{{ " (SIMULATED)" if simulated }}" tests="{{ checks|length }}" failures="{{ failures }}" errors="0" time="{{ seconds }}">
    <properties>
      <property name="journal-hash" value="{{ hash }}"/>
    </properties>
{%- for check in checks %}
    <testcase classname="rase-host.eval" name="{{ check.name }}">
      {% if check.passed %}<system-out>{{ check.finding }}</system-out>{% else %}<failure message="{{ check.finding }}"/>{% endif %}
    </testcase>
{%- endfor %}
  </testsuite>
</testsuites>
