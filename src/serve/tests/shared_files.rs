use headgate_assistant::public::SharedFiles;
use jiff::{SignedDuration, Timestamp};

use super::*;

#[tokio::test]
async fn a_shared_file_is_only_a_download_for_its_own_link_and_for_a_day() {
    let served = Served::new().await;
    let (files, now) = (SharedFiles::of(&served.folder()), Timestamp::now());
    let get = async |link: &str| served.request(&format!("GET {link}"), &[], "").await;
    let page = "<script>1</script>".repeat(9000);
    let link =
        files.share("out/표 \"1\"\r\n.html", page.as_bytes(), now - SignedDuration::from_hours(23)).unwrap();
    let answer = get(&link).await;
    assert!(answer.status == 200 && answer.body == page);
    assert_eq!(answer.header("content-disposition"), "attachment; filename*=UTF-8''%ED%91%9C__1___.html");
    assert_eq!(answer.header("content-type"), "application/octet-stream");
    assert_eq!(answer.header("x-content-type-options"), "nosniff");
    assert!(answer.header("content-security-policy").starts_with("sandbox;"));

    let old = files.share("old.txt", b"old", now - SignedDuration::from_hours(24)).unwrap();
    let (path, query) = link.split_once('?').unwrap();
    let unsigned = format!("{}{}", &link[..link.len() - 8], "0".repeat(8));
    let borrowed = format!("{}?{query}", old.split_once('?').unwrap().0);
    for wrong in
        [&old, path, &unsigned, &borrowed, &link.replace("exp=", "exp=1"), "/api/files/..%2Fshared.key"]
    {
        assert_eq!(get(wrong).await.status, 404, "{wrong}");
    }
    assert_eq!(files.sweep(now), [page.len() as u64]);
    assert_eq!(std::fs::read_dir(served.folder().path().join("shared")).unwrap().count(), 1);
}

#[test]
fn shared_files_have_a_quota_that_expiry_frees() {
    let folder = tempfile::tempdir().unwrap();
    let (files, now) = (SharedFiles::of(&Folder::new(folder.path())), Timestamp::now());
    let large = vec![0; 8 << 20];
    for _ in 0..8 {
        files.share("a", &large, now).unwrap();
    }
    assert!(files.share("a", b"1", now).unwrap_err().to_string().contains("full"));
    files.share("a", b"1", now + SignedDuration::from_hours(24)).unwrap();
    assert_eq!(files.sweep(now), [1]);
}
