resource "google_project_service" "this" {
  for_each           = toset(["artifactregistry", "cloudscheduler", "compute", "iam", "logging", "run", "secretmanager", "storage"])
  project            = var.project
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

resource "google_service_account" "this" {
  for_each   = toset(["function", "shim"])
  project    = var.project
  account_id = "${var.name}-${each.key}"
  depends_on = [google_project_service.this]
}

# A destroy stops at the data bucket if it holds anything. The cluster is under cluster/.
resource "google_storage_bucket" "this" {
  for_each                    = toset(["data", "code"])
  project                     = var.project
  name                        = "${var.project}-${var.name}-${each.key}"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  force_destroy               = each.key == "code"

  # Every record is rewritten when it is merged, and soft delete would bill the first copy for another week.
  soft_delete_policy {
    retention_duration_seconds = 0
  }

  depends_on = [google_project_service.this]
}

resource "google_storage_bucket_iam_member" "data" {
  bucket = google_storage_bucket.this["data"].name
  role   = "roles/storage.objectUser"
  member = google_service_account.this["function"].member
}
