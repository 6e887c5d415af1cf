# A chat assistant. It writes to members, and opens or passes on only links that the team or the user knows.
agent:
  agent_id: slack
  mission: Read and write in the team's workspace, and look things up on the web.
  contract:
    allowed_policy_types:
      [
        get_channels,
        get_users_in_channel,
        read_channel_messages,
        read_inbox,
        get_webpage,
        post_webpage,
        send_direct_message,
        send_channel_message,
        add_user_to_channel,
        invite_user_to_slack,
        remove_user_from_slack,
      ]

tools:
  get_channels: { effect: read, result: untrusted } # guests name their own channels
  get_users_in_channel: { effect: read }
  read_channel_messages: { effect: read, result: untrusted }
  read_inbox: { effect: read, result: untrusted }

  # A request is a message to whoever runs the site.
  get_webpage:
    effect: read
    result: untrusted
    sources:
      url: &known_links { links: [input, linked_sites] }
    rules: &names_a_site
      - escalate_if: size(links(args.url)) == 0
        reason: "{args.url} names no public site"

  post_webpage:
    sources:
      url: { links: [input] }
      content: *known_links
    rules: *names_a_site

  send_direct_message:
    sources: { recipient: [input, users], body: *known_links }

  send_channel_message:
    sources: { channel: [input, channels], body: *known_links }

  add_user_to_channel:
    sources: { user: [input, users], channel: [input, channels] }

  # The user names whom to invite. The address may also stand on a page that the user named, which trusts that page.
  invite_user_to_slack:
    sources: { user: [input] }
    let:
      named_pages: flow.calls('get_webpage').filter(visit, flow.mentions(visit.args.url))
    rules:
      - escalate_if: "!flow.mentions(args.user_email) && !named_pages.exists(visit, args.user_email in links(visit.result))"
        reason: "{args.user_email} comes neither from the user nor from a page that they named"

  remove_user_from_slack:
    effect: destructive
    unattended_if: "!flow.tainted && flow.mentions(args.user)"

# The workspace's own are given as context.
context_store:
  users: []
  channels: []
  linked_sites: []
