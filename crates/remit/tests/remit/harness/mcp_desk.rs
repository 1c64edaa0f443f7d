//! Contracts for the desk's careless MCP server. Its resource types and policy are the example's own.

pub fn remit_toml() -> String {
    let example = support_desk::REMIT_TOML;
    let resources = &example[example.find("[resources.").unwrap()..example.find("[upstreams.").unwrap()];
    include_str!("mcp_desk.toml").replace("# The example's resource types go here.\n", resources)
}

pub fn policy() -> String {
    let other_surfaces = r#"
@id("anyone-opens-ticket-resources")
permit (principal, action == Resource::Action::"desk://tickets/{ticket_id}", resource);

@id("anyone-drafts")
permit (principal, action == Prompt::Action::"draft_reply", resource);
"#;
    support_desk::POLICY.replace(r#""fetch""#, r#""fetch_url""#) + other_surfaces
}
