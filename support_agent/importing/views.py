from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from support_agent.importing.forms import UploadForm, replace_option_names
from support_agent.importing.selectors import list_recent_uploads
from support_agent.importing.services.uploads import store_upload
from support_agent.staff.models import Role
from support_agent.staff.permissions import StaffRequest, require_roles


@require_roles({Role.ADMIN})
@require_http_methods(["GET", "HEAD", "POST"])
def show_upload_page(request: StaffRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        store_upload(form.cleaned_data["file"], form.options, dry_run="dry_run" in request.POST, user=request.user)
        return redirect("importing:page")
    uploads = list_recent_uploads()
    context = {
        "form": form,
        "uploads_with_outcomes": [(upload, replace_option_names(upload.outcome)) for upload in uploads],
        "has_latest_upload_failed": bool(uploads) and uploads[0].failed,
        "has_unfinished_upload": any(upload.finished_at is None for upload in uploads),
    }
    return render(request, "importing/page.html", context, status=400 if form.errors else 200)
