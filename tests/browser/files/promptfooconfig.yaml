# yaml-language-server: $schema=https://promptfoo.dev/config-schema.json
description: Support bot regression suite

prompts:
  - "{{question}}"

providers:
  - id: https
    label: staging
    config: &bot
      url: https://staging.example.com/chat
      method: POST
      headers:
        Content-Type: application/json
        Authorization: Bearer {{env.BOT_KEY}}
      body:
        message: "{{prompt}}"
        channel: web
      transformResponse: json.reply
  - id: https
    label: production
    config:
      <<: *bot
      url: https://production.example.com/chat

defaultTest:
  options:
    provider: openai:gpt-5-mini
  assert:
    - type: not-icontains
      value: as an AI
    - type: latency
      threshold: 60000

tests:
  - description: Refund time
    vars:
      question: How long do refunds take?
    assert:
      - type: icontains
        value: 5 business days
      - type: javascript
        value: output.length < 400
    metadata:
      category: returns
  - description: Shipping price
    vars:
      question:
        - What does shipping cost?
        - How much is delivery?
    assert:
      - type: regex
        value: \b5 euros\b
    metadata:
      category: shipping
  - description: Contact
    vars:
      question: How do I reach a person?
    assert:
      - type: contains-any
        value: [help@shop.example, 0800 123]

evaluateOptions:
  maxConcurrency: 2
outputPath: results.json
