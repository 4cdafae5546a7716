module "access" {
  source = "../access"
  host   = local.host
  port   = local.port
}

resource "random_password" "function" {
  length  = 48
  special = false
}

locals {
  # By their variables' names.
  secrets = {
    WADI_FUNCTION_SECRET = random_password.function.result
    WADI_ADMIN_PASSWORD  = module.access.admin_password
    TLS_KEY              = module.access.key_pem
  }
  secrets_of = {
    function = ["WADI_FUNCTION_SECRET", "WADI_ADMIN_PASSWORD"]
    shim     = ["WADI_FUNCTION_SECRET", "TLS_KEY"]
  }
}

resource "google_secret_manager_secret" "this" {
  for_each  = toset(flatten(values(local.secrets_of)))
  project   = var.project
  secret_id = "${var.name}-${each.key}"

  replication {
    auto {}
  }

  depends_on = [google_project_service.this]
}

resource "google_secret_manager_secret_version" "this" {
  for_each    = google_secret_manager_secret.this
  secret      = each.value.id
  secret_data = local.secrets[each.key]
}

resource "google_secret_manager_secret_iam_member" "this" {
  for_each = merge([
    for reader, names in local.secrets_of : { for name in names : "${reader} ${name}" => { reader = reader, name = name } }
  ]...)
  project   = var.project
  secret_id = google_secret_manager_secret.this[each.value.name].secret_id
  role      = "roles/secretmanager.secretAccessor"
  member    = google_service_account.this[each.value.reader].member
}
