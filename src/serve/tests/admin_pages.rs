//! The Admin pages and the first start.

use headgate_store::restore::Backup;
use headgate_tool_tests::fixture::SITE;

use super::browser::{Browser, PASSWORD};
use super::*;

impl Answer {
    /// What is there to be copied.
    pub fn secret(&self) -> &str {
        let rest = self.body.split(r#"<pre class="copy">"#).nth(1).unwrap_or_else(|| panic!("{self:?}"));
        rest.split("</pre>").next().unwrap()
    }
}

const PAGES: [(&str, &[&str]); 11] = [
    ("/admin/groups", &[]),
    ("/admin/keys", &[]),
    ("/admin/oauth", &[]),
    ("/admin/backup", &[]),
    ("/admin/remote", &[]),
    ("/admin/connections", &[]),
    ("/admin/skills/_new", &[]),
    ("/admin/checks", &["editor"]),
    ("/start", &["editor"]),
    ("/admin/site", &["editor", "monitor"]),
    ("/admin/skills", &["editor", "monitor"]),
];

const FORMS: [(&str, &[(&str, &str)]); 7] = [
    ("/admin/users", &[("name", "lee"), ("role", "admin")]),
    ("/admin/users/link", &[("user", "admin")]),
    ("/admin/keys", &[("user", "admin"), ("name", "mine"), ("breadth", "lite")]),
    ("/admin/keys/tools", &[("key", "tester"), ("breadth", "configuration")]),
    ("/admin/oauth", &[("issuer", "http://127.0.0.1:1"), ("list", "")]),
    ("/admin/backup", &[]),
    ("/admin/remote/invite", &[("user", "admin")]),
];

#[tokio::test]
async fn each_role_gets_only_its_pages_and_forms() {
    let served = Served::new().await;
    for role in ["admin", "editor", "monitor", "guest"] {
        let mut browser = served.signed_in(role, role).await;
        for (path, others) in PAGES {
            let (page, is_open) = (browser.get(path).await, role == "admin" || others.contains(&role));
            assert_eq!(page.status, if is_open { 200 } else { 403 }, "{role} at {path}");
            assert!(
                role != "monitor"
                    || !page.body.contains(r#"action="admin"#) && !page.body.contains(r#"action="do/"#)
            );
        }
        for (path, fields) in FORMS.iter().filter(|_| role != "admin") {
            assert_eq!(browser.submit(path, fields).await.status, 403, "{role} at {path}");
        }
    }
    for (path, _) in PAGES {
        assert!(served.browser().get(path).await.header("location").starts_with("/sign-in"));
    }
}

#[tokio::test]
async fn an_old_sign_in_gets_no_secret_and_hands_out_no_right() {
    let mut served = Served::new().await;
    let Browser { cookies, form_token, .. } = served.signed_in("admin", "admin").await;
    let store = &served.site.gate.context().store;
    store.flush().await.unwrap();
    store
        .write(|db| Ok(db.execute("UPDATE sessions SET created_us = created_us - 660000000", [])?))
        .await
        .unwrap();
    served.doors = None;
    served.site.restart().await;
    let port = Port::bind(([127, 0, 0, 1], 0).into()).unwrap();
    served.address = port.address.socket;
    served.doors = Some(Doors::open(&served.site.gate, port).unwrap());

    let mut browser = served.browser();
    (browser.cookies, browser.form_token) = (cookies, form_token);
    assert_eq!(browser.get("/admin/site").await.status, 200);
    let others: [(&str, &[(&str, &str)]); 4] = [
        ("/admin/site/export", &[]),
        ("/do/set_site_options", &[("params.public_url", "https://farm.example")]),
        ("/ai/connections/client", &[("client", "claude_code"), ("way", "local"), ("name", "mine")]),
        ("/ai/connections/models", &[("name", "m"), ("provider", "anthropic"), ("model", "m")]),
    ];
    for (path, fields) in FORMS.into_iter().chain(others) {
        assert!(browser.submit(path, fields).await.header("location").starts_with("/sign-in"), "{path}");
    }
    for tool in [
        "apply_site",
        "edit_user",
        "set_password",
        "set_teams",
        "add_connection",
        "set_knowledge_server",
        "save_ai_entry",
        "activate_ai_agent",
        "set_ai_switch",
        "save_skill",
        "add_source",
    ] {
        let answer = browser.submit(&format!("/do/{tool}"), &[]).await;
        assert!(answer.header("location").starts_with("/sign-in"), "{tool}");
    }
    let applied = browser.upload("/admin/site/apply", &[], ("site.toml", SITE)).await;
    assert!(applied.header("location").starts_with("/sign-in"));
}

#[tokio::test]
async fn a_new_user_gets_a_link_a_group_and_a_key() {
    let served = Served::new().await;
    let mut admin = served.signed_in("admin", "admin").await;
    let added = admin.submit("/admin/users", &[("name", "<b>kim"), ("role", "editor")]).await;
    let link = url::Url::parse(added.secret()).unwrap();
    assert_eq!(served.browser().get(link.path()).await.status, 200);
    let users = admin.get("/admin").await;
    users.assert_says(&["&#60;b&#62;kim", "No password yet"]);
    assert!(!users.body.contains("<b>kim"));

    let group =
        |action, covers| [("action", action), ("name", "Crew"), ("users", "<b>kim"), ("covers", covers)];
    assert_eq!(admin.submit("/do/edit_group", &group("add", "House 1")).await.status, 303);
    assert_eq!(admin.submit("/do/edit_group", &group("set", "Lamp")).await.status, 303);
    let crew = served.site.run("list_groups", json!({})).await["groups"][0].clone();
    assert_eq!(crew["covers"], json!(["Lamp"]));
    admin.get("/admin/groups").await.assert_says(&[&format!(r#"value={} checked"#, crew["cover_ids"][0])]);
    let emptied = admin.submit("/do/edit_group", &[("action", "set"), ("name", "Crew")]).await;
    emptied.assert_says(&["would be in no group"]);

    let wanted = [("user", "<b>kim"), ("name", "laptop"), ("breadth", "operations"), ("module", "map")];
    let issued = admin.submit("/admin/keys", &wanted).await;
    let profile =
        || served.site.gate.context().access.authenticate(issued.secret()).unwrap().profile().to_string();
    assert_eq!(profile(), "operations+map");
    assert!(!admin.get("/admin/keys").await.body.contains(issued.secret()));
    admin.submit("/admin/keys/tools", &[("key", "laptop"), ("breadth", "lite"), ("module", "map")]).await;
    assert_eq!(profile(), "lite");
}

#[tokio::test]
async fn only_the_difference_that_was_shown_is_applied() {
    let served = Served::new().await;
    let mut admin = served.signed_in("admin", "admin").await;
    let lamps = || {
        served
            .site
            .gate
            .context()
            .engine
            .site()
            .outputs
            .iter()
            .filter(|it| it.name.as_str() == "Light")
            .count()
    };
    let exported = admin.submit("/admin/site/export", &[]).await;
    assert!(exported.header("content-disposition").ends_with(".toml\""));
    let text = format!("\u{feff}{}", exported.body.replace("\"Lamp\"", "\"Light\"").replace('\n', "\r\n"));
    let file = ("site.toml", text.as_str());

    let faulty =
        admin.upload("/admin/site/apply", &[], ("site.toml", &SITE.replace("\"pump\"", "\"pmup\""))).await;
    assert_eq!(faulty.status, 400);
    faulty.assert_says(&["pmup"]);
    let shown = admin.upload("/admin/site/apply", &[], file).await;
    shown.assert_says(&["What this file would change", "renamed"]);
    served.site.run("set_site_options", json!({ "params": { "audit_days": 30 } })).await;
    let again = admin.upload("/admin/site/apply", &[("mark", shown.field("mark").unwrap())], file).await;
    again.assert_says(&["changed while you were reading"]);
    assert_eq!(lamps(), 0);
    let mark = [("mark", again.field("mark").unwrap())];
    admin.upload("/admin/site/apply", &mark, file).await.assert_says(&["Applied"]);
    assert_eq!(lamps(), 1);

    admin.form_token = "stale".into();
    assert_eq!(admin.upload("/admin/site/apply", &mark, file).await.status, 403);
}

#[tokio::test]
async fn a_downloaded_backup_can_be_restored_and_leaves_no_copy() {
    let served = Served::new().await;
    let admin = served.signed_in("admin", "admin").await;
    let form = browser::encode(&[("form_token", &admin.form_token)]);
    let head =
        format!("Host: {}\r\n{}\r\nContent-Length: {}", served.address, admin.cookie_header(), form.len());
    let mut stream = served
        .send(&format!("POST /admin/backup HTTP/1.1\r\n{head}\r\nConnection: close\r\n\r\n{form}"))
        .await;
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).await.unwrap();
    let start = bytes.windows(4).position(|window| window == b"\r\n\r\n").unwrap() + 4;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("backup.db");
    std::fs::write(&file, &bytes[start..]).unwrap();
    assert!(Backup::check(&file).is_ok());
    assert_eq!(served.folder().path().join("downloads").read_dir().unwrap().count(), 0);
    assert_eq!(served.latest_door("prepare_backup").await, "console");
}

#[tokio::test]
async fn an_issuer_is_checked_without_being_saved() {
    let served = Served::new().await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let keys = headgate_access::jwt::testing::Signer::new("1").key_set();
    let both = json!({ "issuer": url, "jwks_uri": format!("{url}/keys"), "keys": keys["keys"] });
    let routes = axum::Router::new().fallback(async move || headgate_net::Json(both));
    tokio::spawn(axum::serve(listener, routes).into_future());

    let mut admin = served.signed_in("admin", "admin").await;
    let checked = admin.submit("/admin/oauth", &[("issuer", &url), ("list", &url), ("check", "true")]).await;
    checked.assert_says(&["the issuer publishes 2", "Problems: 1.", "not the JSON that was expected"]);
    let issuer = || served.site.gate.context().engine.site().oauth.clone().map(|oauth| oauth.issuer);
    assert_eq!(issuer(), None);
    assert_eq!(admin.submit("/admin/oauth", &[("issuer", &url), ("list", "")]).await.status, 303);
    assert_eq!(issuer(), Some(url));
    admin.submit("/admin/oauth", &[("issuer", ""), ("list", "")]).await;
    assert_eq!(issuer(), None);
}

#[tokio::test]
async fn the_first_link_leads_through_the_guide() {
    let served = Served::new().await;
    let (site, mut owner) = (|| served.site.gate.context().engine.site(), served.browser());
    let mut set_password = async || {
        let link = served.site.run("create_password_link", json!({ "user": "admin" })).await;
        let path = url::Url::parse(link["url"].as_str().unwrap()).unwrap().path().to_owned();
        owner
            .submit(&path, &[("password", PASSWORD), ("repeated", PASSWORD)])
            .await
            .header("location")
            .to_owned()
    };
    assert_eq!(set_password().await, "/start");
    assert_ne!(set_password().await, "/start");

    owner.get("/start").await.assert_says(&[r#"value="Europe/Berlin" selected"#]);
    let options = |longitude| {
        let fixed =
            [("audit_days", "365"), ("history_mb", "1000"), ("public_url", ""), ("back", "/start/device")];
        [
            fixed,
            [("name", "온실"), ("timezone", "Asia/Seoul"), ("latitude", "37.5"), ("longitude", longitude)],
        ]
        .concat()
    };
    owner.submit("/admin/site", &options("")).await.assert_says(&["Give both"]);
    assert_eq!(owner.submit("/admin/site", &options("127")).await.header("location"), "/start/device");
    assert_eq!(
        (site().name.as_str(), site().timezone.iana_name(), site().outputs.len()),
        ("온실", Some("Asia/Seoul"), 4)
    );

    let bus = [
        ("name", "Line"),
        ("params.kind", "modbus-rtu"),
        ("params.port", "/dev/ttyUSB9"),
        ("params.baud:number", "9600"),
    ];
    assert_eq!(owner.submit("/do/add_bus", &bus).await.status, 303);
    owner.submit("/do/add_bus", &bus).await.assert_says(&["already called"]);

    let dayless = [("name", "Dawn"), ("output", "Valve A"), ("start", "05:30"), ("minutes", "4")];
    assert_eq!(owner.submit("/start/schedule", &dayless).await.status, 400);
    assert!(site().sequences.is_empty());
    let on_tuesday = [&dayless[..], &[("day", "1")]].concat();
    assert_eq!(owner.submit("/start/schedule", &on_tuesday).await.header("location"), "/start/finish");
    let dawn = site().sequences[0].clone();
    assert_eq!(
        (dawn.active, dawn.enabled_days().collect::<Vec<_>>()),
        (false, vec![headgate_site::Weekday::ALL[1]])
    );
}
